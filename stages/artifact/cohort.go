package artifact

import (
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/prepare"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/pipeline"
)

// PreprocessingFile holds a [Preprocessing], in images that were made from others.
// Such an artifact refers to those through the edge data.
const PreprocessingFile = "preprocessing.json"

// A Cohort is [Images] or [Scans] with all that goes with them: their table, and
// how they were made. The step depends on all of it.
type Cohort struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Cohort) Sort() pipeline.Sort { return whole(SortImages) }

// Images are the cohort's images.
func (c Cohort) Images() Images { return Images(c) }

// Table has a row for each image.
func (c Cohort) Table() Table { return Table(c) }

// Preprocessing is what treats a new image as the cohort's were. At most one of its fields is set.
type Preprocessing struct {
	Scans    *prepare.Recipe  `json:"scans,omitempty"`
	Arrays   *volume.Resizing `json:"arrays,omitempty"`
	Pictures *images.Pictures `json:"pictures,omitempty"`
}

// Write stores the preprocessing beside the step's images.
func (p Preprocessing) Write(job *pipeline.Job) error { return job.WriteJSON(PreprocessingFile, p) }

// Preprocessing says how the images were made from [Cohort.Source]. It is empty for arrays and scans that were only loaded.
func (c Cohort) Preprocessing() (p Preprocessing, err error) {
	if c.Artifact().Has(PreprocessingFile) {
		err = c.Artifact().ReadJSON(PreprocessingFile, &p)
	}
	return p, err
}

// Source is the cohort that this one was made from. It is not given for images that were loaded.
func (c Cohort) Source() Cohort { return Cohort{c.Ref("data")} }
