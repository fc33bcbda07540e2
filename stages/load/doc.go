// Package load holds the kinds that bring in images, scans, tables and features,
// and the one that resamples them.
package load
