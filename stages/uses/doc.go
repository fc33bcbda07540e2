// Package uses holds the kinds that use distance correlation on networks: to
// compare them, to train them apart, and to disentangle attributes.
package uses
