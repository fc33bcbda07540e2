package dcor_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis/dcor"
)

// A parabola has no Pearson correlation, but distance correlation sees it.
func Example() {
	x, y := mat.NewDense(41, 1, nil), mat.NewDense(41, 1, nil)
	for k := range 41 {
		x.Set(k, 0, float64(k-20))
		y.Set(k, 0, float64((k-20)*(k-20)))
	}
	ctx := context.Background()
	c, err := dcor.Compare(ctx, dcor.Options{}, x, y)
	if err != nil {
		log.Fatal(err)
	}
	p, err := dcor.PermutationTest{X: x, Y: y, Permutations: 99}.P(ctx, dcor.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("dCor %.2f, p %.2f\n", c.DCor(0, 1), p)
	// Output: dCor 0.49, p 0.02
}
