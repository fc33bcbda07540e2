// Package stages holds the kinds of stage that a manifest can run, one to a file.
// A stage is glue: the mathematics is in analysis and trainer, the formats in io.
package stages

import "github.com/dcid/dcid/pipeline"

// Kinds lists every kind of stage, in the order of the reference.
var Kinds = []pipeline.Kind{
	// Images and scans.
	renderShapesKind, loadShapes3DKind, loadNIfTIKind, loadArraysKind, downsampleKind,

	// Tables.
	loadTableKind, loadFeaturesKind, splitKind, targetKind,

	// Networks.
	trainKind, extractKind,

	// Uses of distance correlation.
	compareKind, trainIndependentKind, trainPairKind, pickKind, attackKind, disentangleKind, redrawKind,

	// Analysis.
	ccaKind, sharedKind, icmKind, surrogateKind, saliencyKind, dcorKind,

	// The paper's benchmark.
	trainMultitaskKind, trainAdversarialKind, sharedMultitaskKind, sharedThresholdsKind, sharedSumKind, summaryKind,
}
