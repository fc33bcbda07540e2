package artifact

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

// A network's lineage has more than ids, because the network may meet other
// images: the same ones under other ids, or new ones whose ids are the same row numbers.
type learnedImage struct {
	ID string `column:"id"`
	// Set identifies the images and their ids as a whole.
	Set string `column:"set"`
	// Content and Silhouette are those of an [images.Fingerprint]. They are 0 for a row that had no image.
	Content    int `column:"content"`
	Silhouette int `column:"silhouette"`
}

var learnedImages = Records[learnedImage]{"a network's lineage"}

// Learn makes the step's lineage the split's training and validation rows, with
// what it had inherited. It adds the test rows whose images are copies of those,
// unless the split was told to group nothing. Call it before [Split.Read].
func (set *ImageSet) Learn(ctx context.Context, job *pipeline.Job, split Split) error {
	key := store.NewHash().Add("lineage", set.identity, split.Artifact().Digest().String())
	for _, item := range job.Lineage() {
		key.Add(item.Digest.String())
	}
	item, err := tableItem(job, key.Digest().String(), func() (*table.Table, error) {
		rows, others, err := set.learnedRows(ctx, job, split)
		if err != nil {
			return nil, err
		}
		prints, err := set.fingerprints(ctx, job, rows)
		all := make([]learnedImage, len(rows), len(rows)+len(others))
		for i, row := range rows {
			all[i] = learnedImage{set.IDs[row], set.identity, prints[i].Content, prints[i].Silhouette}
		}
		for _, id := range others {
			all = append(all, learnedImage{ID: id, Set: set.identity})
		}
		return Tabulate(all...), err
	})
	job.SetLineage(item)
	return err
}

// learnedRows gives the set's rows for [ImageSet.Learn], and the inherited ids that the set lacks.
func (set *ImageSet) learnedRows(ctx context.Context, job *pipeline.Job, split Split) (rows []int, others []string, err error) {
	parts, err := split.readAll()
	if err != nil {
		return nil, nil, err
	}
	learned := make([]bool, set.Len())
	for _, row := range append(parts.RowsIn(Train, set.IDs), parts.RowsIn(Validation, set.IDs)...) {
		learned[row] = true
	}
	for _, item := range job.Lineage() {
		t, err := table.ReadParquet(item.Path, table.ID)
		if err != nil {
			return nil, nil, err
		}
		ids := t.IDs()
		for i, row := range table.Lookup(ids, set.IDs) {
			if row >= 0 {
				learned[row] = true
			} else {
				others = append(others, ids[i])
			}
		}
	}
	copies := set.IDs
	if !parts.Ungrouped {
		if copies, err = set.copies(ctx, job); err != nil {
			return nil, nil, err
		}
	}
	learnedCopies := map[string]bool{}
	for row, label := range copies {
		learnedCopies[label] = learnedCopies[label] || learned[row]
	}
	rows = slices.DeleteFunc(seq.UpTo(set.Len()), func(row int) bool { return !learnedCopies[copies[row]] })
	return rows, slices.Compact(slices.Sorted(slices.Values(others))), nil
}

// adoptLineage restates the lineages of the step's networks as ids of this set.
func (set *ImageSet) adoptLineage(job *pipeline.Job) error {
	items := job.Lineage()
	for i, item := range items {
		header, err := table.ReadParquetHeader(item.Path)
		if err != nil {
			return err
		}
		if len(header.Columns()) == 1 {
			continue
		}
		items[i], err = tableItem(job, "lineage "+item.Digest.String()+" in "+set.identity, func() (*table.Table, error) {
			ids, err := set.findLearned(job, item)
			return table.New(table.Text(table.ID, ids)), err
		})
		if err != nil {
			return err
		}
	}
	job.SetLineage(items...)
	return nil
}

// findLearned lists the set's rows that have a learned image, or a learned id. An id
// that may be only a row number counts if the image's silhouette is the same too.
func (set *ImageSet) findLearned(job *pipeline.Job, lineage pipeline.Item) (ids []string, err error) {
	t, err := table.ReadParquet(lineage.Path)
	if err != nil {
		return nil, err
	}
	if first, err := learnedImages.Parse(t.Take(seq.UpTo(min(1, t.Len())))); err != nil || len(first) == 0 || first[0].Set == set.identity {
		return t.IDs(), err
	}
	learned, errLearned := learnedImages.Parse(t)
	prints, errPrints := set.fingerprints(job.Context(), job, seq.UpTo(set.Len()))
	if err := cmp.Or(errLearned, errPrints); err != nil {
		return nil, err
	}
	contents := make(map[int]bool, len(learned))
	for _, image := range learned {
		contents[image.Content] = true
	}
	for row, at := range table.Lookup(set.IDs, t.IDs()) {
		id, silhouette := set.IDs[row], prints[row].Silhouette
		sameID := at >= 0 && (set.index.Files != nil || !rowNumber.MatchString(id) || learned[at].Content == 0 || silhouette == learned[at].Silhouette)
		if sameID || contents[prints[row].Content] {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

var rowNumber = regexp.MustCompile(`^(0|[1-9]\d{0,5})$`)

// fingerprints reads the images only if they are in an array. A scan has its digest, and a scene its number.
func (set *ImageSet) fingerprints(ctx context.Context, job *pipeline.Job, rows []int) ([]images.Fingerprint, error) {
	if set.index.Array != nil {
		return images.Fingerprints(ctx, set, rows, job.Threads())
	}
	prints := make([]images.Fingerprint, len(rows))
	for i, row := range rows {
		if set.index.Rows != nil {
			row = set.index.Rows[row]
		}
		content := row + 1
		if set.index.Files != nil {
			content = images.Hash(set.index.Files[row][:])
		}
		prints[i] = images.Fingerprint{Content: content, Silhouette: content}
	}
	return prints, nil
}
