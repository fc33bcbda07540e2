// Package stages lists the kinds of stage that a manifest can run. They are in
// the packages below this one, by subject, and exchange the types of
// stages/artifact. A kind is settings, checks and glue: the mathematics is in
// analysis, imaging and trainer, and the formats are in io.
package stages

import (
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/baselines"
	"github.com/dcid/dcid/stages/inference"
	"github.com/dcid/dcid/stages/load"
	"github.com/dcid/dcid/stages/phenome"
	"github.com/dcid/dcid/stages/selfcheck"
	"github.com/dcid/dcid/stages/training"
	"github.com/dcid/dcid/stages/traits"
	"github.com/dcid/dcid/stages/uses"
)

// Kinds lists every kind of stage, in the order of the reference.
var Kinds = []pipeline.Kind{
	// Images and scans.
	load.RenderShapes, load.Shapes3D, load.NIfTI, load.Pictures, load.Arrays, load.Downsample,

	// Tables.
	load.Table, load.Features, traits.Split, traits.Target,

	// Networks.
	training.Train, load.Network, training.Extract,

	// Uses of distance correlation.
	uses.Compare, uses.TrainIndependent, uses.TrainPair, uses.Pick, uses.Attack, uses.Disentangle, uses.Redraw,

	// Analysis.
	inference.CCA, inference.Shared, inference.ICM, inference.Surrogate, inference.Predict, inference.Saliency, inference.DCor,

	// A surrogate or a trait against many columns.
	phenome.Screen, phenome.Associate, phenome.Phenotypes,

	// A check on one's own images.
	selfcheck.Plant, selfcheck.Recovery,

	// The paper's benchmark.
	baselines.TrainMultitask, baselines.TrainAdversarial, baselines.SharedMultitask, baselines.SharedThresholds, baselines.SharedSum, baselines.Summary,
}
