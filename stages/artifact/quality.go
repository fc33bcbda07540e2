package artifact

import (
	"image"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// QualityFile has a row for each image that a downsample stage was given.
var QualityFile = Records[Quality]{"quality.parquet"}

// flaggedIndexFile is the [ImageIndex] of the flagged rows of [QualityFile].
const flaggedIndexFile = "flagged.json"

// Quality is one scan's check.
type Quality struct {
	ID string `column:"id"`
	// Score is its local correlation with the cohort's mean, or NaN in a cohort with no common anatomy.
	Score   float64 `column:"score"`
	Flagged bool    `column:"flagged"`
	Reason  string  `column:"reason"`
}

// WriteQuality stores the checks, and where the flagged scans' images are. The index has an image for each check.
func WriteQuality(job *pipeline.Job, checks []Quality, all ImageIndex) error {
	flagged := ImageIndex{Layout: all.Layout}
	for row, check := range checks {
		if check.Flagged {
			flagged.Files = append(flagged.Files, all.Files[row])
		}
	}
	if flagged.Files != nil {
		if err := job.WriteJSON(flaggedIndexFile, flagged); err != nil {
			return err
		}
	}
	return QualityFile.Write(job, checks...)
}

// A Flagged is a scan that failed its check.
type Flagged struct {
	Quality
	// Kept is true if the user had it used all the same.
	Kept bool
	// Views are as in a [Preview], or nil.
	Views []image.Image
}

// Flagged lists the scans that failed their check, with views of the first so many.
func (c Cohort) Flagged(viewed int) ([]Flagged, error) {
	if !c.Artifact().Has(flaggedIndexFile) {
		return nil, nil
	}
	checks, err := QualityFile.read(c.Input)
	if err != nil {
		return nil, err
	}
	used, err := c.Table().Read()
	if err != nil {
		return nil, err
	}
	var flagged []Flagged
	var ids []string
	for _, check := range slices.DeleteFunc(checks, func(q Quality) bool { return !q.Flagged }) {
		flagged, ids = append(flagged, Flagged{Quality: check}), append(ids, check.ID)
	}
	for i, row := range table.Lookup(ids, used.IDs()) {
		flagged[i].Kept = row >= 0
	}
	views, err := c.flaggedViews(seq.UpTo(min(viewed, len(flagged))))
	for i := range views {
		flagged[i].Views = views[i]
	}
	return flagged, err
}

func (c Cohort) flaggedViews(rows []int) ([][]image.Image, error) {
	var index ImageIndex
	if err := c.Artifact().ReadJSON(flaggedIndexFile, &index); err != nil {
		return nil, err
	}
	stack, err := images.StackFiles(itemPaths(c.Artifact(), index.Files))
	if err != nil {
		return nil, err
	}
	set, err := index.Set(stack)
	if err != nil {
		return nil, err
	}
	return viewsOf(set, rows)
}
