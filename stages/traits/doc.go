// Package traits holds the kinds that divide the rows and define the traits to
// predict.
package traits
