// Package analysis finds the signal that two traits share, from features that
// were learned for each. It holds plain functions on gonum matrices, with one
// row for each observation, and knows nothing of files, stages or networks.
//
// A study goes through these steps:
//
//   - [FitCCA] pairs up the two sets of features.
//   - [FitShared], or the paper's [FitThreshold], keeps what the traits share:
//     the estimate Ẑ and the surrogates ψ1 and ψ2. [Fit.Apply] gives all outputs for any rows.
//   - [Pool.Judge] says, from one or more folds and seeds, whether there is a shared signal at all.
//     It rests on [Traits.Dependence] and [Traits.Imaged], which need only vectors.
//   - [Pool.Surrogates] measures ψ1 and ψ2 on held-out rows, and says whether the data determine them.
//   - [ScoreICM] measures Ẑ where the true factors are known.
//
// Whatever is fitted is a [Map], which can be stored as JSON and applied to new
// rows. All values must be finite. A matrix with no columns, which gonum cannot
// hold, is a nil *mat.Dense.
//
// A program that calls [UseFastBLAS] first runs these several times as fast.
//
// The method is that of "DCID: Deep Canonical Information Decomposition".
package analysis
