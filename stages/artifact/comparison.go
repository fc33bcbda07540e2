package artifact

import (
	"strings"

	"github.com/dcid/dcid/imaging/sheet"
	"github.com/dcid/dcid/pipeline"
)

// GradCAMPicture is the export of [Comparison.GradCAM].
const GradCAMPicture = "gradcam.png"

const gradCAMFile = "gradcam.json"

// SideNames stand for the two compared stages in the labels of a stored sheet.
var SideNames = [2]string{"{a}", "{b}"}

// A Comparison relates the layers of two networks to each other, and perhaps to a target.
type Comparison struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Comparison) Sort() pipeline.Sort { return whole(SortComparison) }

// The tables of a [Comparison]. Only one with a target has a KnowledgeFile.
var (
	LayersFile    = Records[LayerPair]{"layers.parquet"}
	KnowledgeFile = Records[LayerKnowledge]{"knowledge.parquet"}
)

// A LayerPair is the dependence between a layer of each network.
type LayerPair struct {
	A string `column:"layer_a"`
	B string `column:"layer_b"`
	Dependence
}

// LayerKnowledge relates a layer to the target, by itself and given the other network's features.
type LayerKnowledge struct {
	Network     string  `column:"network"`
	Layer       string  `column:"layer"`
	DCor        float64 `column:"dcor"`
	RStar       float64 `column:"rstar"`
	Partial     float64 `column:"pdcor"`
	SemiPartial float64 `column:"semipartial"`
}

// Layers gives every pair of layers.
func (c Comparison) Layers() ([]LayerPair, error) { return LayersFile.read(c.Input) }

// Stages names the two stages that were compared.
func (c Comparison) Stages() (a, b string) {
	return c.Artifact().InputStage("a"), c.Artifact().InputStage("b")
}

// WriteGradCAM stores a comparison's maps, whose labels hold [SideNames].
func WriteGradCAM(job *pipeline.Job, page sheet.Sheet) error { return job.WriteJSON(gradCAMFile, page) }

// GradCAM gives the maps, labelled with the stages' names. Only a comparison of a network with a target has drawn them.
func (c Comparison) GradCAM() (page sheet.Sheet, drawn bool, err error) {
	if !c.Artifact().Has(gradCAMFile) {
		return page, false, nil
	}
	err = c.Artifact().ReadJSON(gradCAMFile, &page)
	a, b := c.Stages()
	for i, row := range page.Rows {
		page.Rows[i].Label = strings.NewReplacer(SideNames[0], a, SideNames[1], b).Replace(row.Label)
	}
	return page, true, err
}
