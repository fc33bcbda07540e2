// Package baselines holds the DCID paper's baselines, and the summary that
// compares methods over a sweep.
package baselines
