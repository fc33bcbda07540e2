package baselines

import (
	"fmt"
	"slices"

	"github.com/dcid/dcid/pipeline"
)

// thresholdGrid is the setting of the kinds that try several thresholds.
type thresholdGrid struct {
	Thresholds []float64 `yaml:"thresholds" optional:"true" min:"0" max:"1" length:"1-1000" help:"the values of T to try: 10 even ones from 0 to 1, unless given"`
}

func (g *thresholdGrid) Check(*pipeline.Check) error {
	if g.Thresholds == nil {
		for i := range 10 {
			g.Thresholds = append(g.Thresholds, float64(i)/9)
		}
	}
	g.Thresholds = slices.Compact(slices.Sorted(slices.Values(g.Thresholds)))
	return nil
}

func describeSetting(name string, value float64) string { return fmt.Sprintf("%s=%.4g", name, value) }
