// Package training holds the kinds train and extract, and what every kind that
// trains a network is built from: [Options], [Examples] and [Run].
package training
