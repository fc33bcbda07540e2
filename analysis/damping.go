package analysis

// A network holds what its trait needs in its largest principal components, and
// traces of all else, the other trait's private factor included, in faint ones.
// Exact CCA is blind to size, and pairs a trace as readily as a factor.
const (
	// loud is the number of components that are taken to be held on purpose.
	loud = 24
	// faintest is the share of a column's variance that is never taken for a trace.
	faintest = 0.01
)

// faint is the variance under which a component counts as a trace, or 0 if there are too few for any to.
func (p PCA) faint() float64 {
	if p.Outputs() < loud {
		return 0
	}
	return min(p.Variances[loud-1], faintest*p.columnVariance)
}

// damped fits the pairs again, with a ridge that mutes each side's traces. It
// is c itself if there can be none, or c's own ridge mutes them.
func (c CCA) damped(fit Sample) (CCA, error) {
	if max(c.A.Inputs(), c.B.Inputs()) < loud || c.Options.Ridge >= faintest {
		return c, nil
	}
	options := c.Options
	options.damp = true
	return FitCCA(fit.A, fit.B, options)
}
