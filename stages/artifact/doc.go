// Package artifact holds the typed artifacts that kinds of stage exchange.
//
// Each type is an edge for a kind's settings, and owns all that is particular to
// one sort of artifact: the names of its files and columns, how they are written
// and read, which parts a step depends on, and what is known at plan time.
//
//	type extract struct {
//		Network artifact.Network `yaml:"network" help:"the trained network"`
//		Data    artifact.Images  `yaml:"data" help:"the images"`
//	}
//
// Methods that return no error, such as [Images.Shape], can be called from a
// kind's Check. Those that read files can be called from Memory and Run. A kind
// that makes an artifact calls its Describe function from Check, and its Write
// function from Run.
//
// Some artifacts refer to their step's inputs, as [Pairs] do to their features.
// A kind that makes one must have the edges that its documentation names, tagged
// refer:"true".
package artifact

import (
	"slices"

	"github.com/dcid/dcid/pipeline"
)

// The sorts of artifact, for [pipeline.Kind.Makes].
const (
	SortTable        = "table"
	SortFeatures     = "features"
	SortImages       = "images"
	SortScans        = "scans"
	SortPictures     = "pictures"
	SortSplit        = "split"
	SortTarget       = "target"
	SortNetwork      = "network"
	SortTraining     = "training"
	SortNetworkPair  = "pair"
	SortDisentangler = "disentangler"
	SortMultitask    = "multitask"
	SortPairs        = "cca"
	SortShared       = "shared"
	SortGrid         = "estimates"
	SortSurrogate    = "surrogate"
	SortMaps         = "maps"
	SortScores       = "scores"
	SortDCor         = "dcor"
	SortComparison   = "comparison"
	SortScreen       = "screen"
	SortAssociations = "associations"
	SortRecovery     = "recovery"
	SortSummary      = "summary"
)

// An Edge is any of this package's artifact types.
type Edge interface {
	~struct{ *pipeline.Input }
	pipeline.Typed
}

// As views an input as a type of artifact, if it is one. It declares no parts.
func As[T Edge](in *pipeline.Input) (T, bool) {
	var none T
	if slices.ContainsFunc(none.Sort().Accepts, in.Is) {
		return T{in}, true
	}
	return none, false
}

// whole is the sort of an edge that depends on all of its artifact.
func whole(sorts ...string) pipeline.Sort { return pipeline.Sort{Accepts: sorts} }
