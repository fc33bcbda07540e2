package stages_test

import (
	"testing"

	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

func TestTheUsesManifestsRunAtASmallSize(t *testing.T) {
	attacked := []string{"count=200", "epochs=1", "attacked=2", "seeds=[1]"}
	for name, c := range map[string]struct {
		stage, file string
		sets        []string
	}{
		"compare":     {"both", "gradcam.png", []string{"count=200"}},
		"independent": {"transfer", "accuracy.parquet", attacked},
		"alternating": {"transfer", "accuracy.parquet", attacked},
		"invariant":   {"net", "dependence.parquet", []string{"count=200", "seed=1", "net.epochs=1"}},
		"disentangle": {"model", "edits.png", []string{"count=200", "epochs=1"}},
		"saliency":    {"psi1", "saliency.png", []string{"count=600", "net1.epochs=2", "net2.epochs=2", "z.threshold=0", "psi1.paths=1", "z1.paths=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			cells := pipelinetest.New(t, stages.Kinds).Run(readManifest(t, name), c.sets...).Output(c.stage).Cells
			if len(cells) == 0 || !cells[0].Artifact.Has(c.file) {
				t.Errorf("%s has no %s", c.stage, c.file)
			}
		})
	}
}
