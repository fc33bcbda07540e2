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
	if foreign, err := set.isForeign(t); err != nil || !foreign {
		return t.IDs(), err
	}
	learned, errLearned := learnedImages.Parse(t)
	own, errOwn := set.contents(job)
	if err := cmp.Or(errLearned, errOwn); err != nil {
		return nil, err
	}
	contents := make(map[int]bool, len(learned))
	for _, image := range learned {
		contents[image.Content] = true
	}
	places, found := table.Lookup(set.IDs, t.IDs()), make([]bool, set.Len())
	var doubtful []int
	for row, at := range places {
		found[row] = contents[own[row]] || at >= 0 && (set.index.Files != nil || !rowNumber.MatchString(set.IDs[row]) || learned[at].Content == 0)
		if at >= 0 && !found[row] {
			doubtful = append(doubtful, row)
		}
	}
	prints, err := set.fingerprints(job.Context(), job, doubtful)
	for i, row := range doubtful {
		found[row] = prints[i].Silhouette == learned[places[row]].Silhouette
	}
	for row, id := range set.IDs {
		if found[row] {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// isForeign reports whether a lineage is a network's that was trained on another set.
func (set *ImageSet) isForeign(lineage *table.Table) (bool, error) {
	if lineage.Len() == 0 || len(lineage.Columns()) == 1 {
		return false, nil
	}
	first, err := learnedImages.Parse(lineage.Take([]int{0}))
	return err == nil && first[0].Set != set.identity, err
}

// hashIfForeign makes the set hash what is read, if [ImageSet.adoptLineage] will need that.
func (set *ImageSet) hashIfForeign(job *pipeline.Job) error {
	if set.index.Array == nil {
		return nil
	}
	for _, item := range job.Lineage() {
		t, err := table.ReadParquet(item.Path)
		if err != nil {
			return err
		}
		if foreign, err := set.isForeign(t); err != nil || foreign {
			set.Set = images.NewHashing(set.Set)
			return err
		}
	}
	return nil
}

// contents has each image's [images.Fingerprint.Content].
func (set *ImageSet) contents(job *pipeline.Job) (contents []int, err error) {
	if set.index.Array != nil {
		hashing, ok := set.Set.(*images.Hashing)
		if !ok {
			hashing = images.NewHashing(set.Set)
		}
		return hashing.Contents(job.Context(), job.Threads())
	}
	prints, err := set.fingerprints(job.Context(), job, seq.UpTo(set.Len()))
	for _, p := range prints {
		contents = append(contents, p.Content)
	}
	return contents, err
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
