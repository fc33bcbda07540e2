// Package inference holds the kinds that estimate a shared signal from features,
// test it and explain it.
package inference
