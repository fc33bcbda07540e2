package artifact

import "github.com/dcid/dcid/pipeline"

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
