package report

import (
	"strings"
	"testing"

	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

func TestEachTableHasAVariableOfItsOwn(t *testing.T) {
	study := pipelinetest.New(t, stages.Kinds)
	study.Write("t.csv", "id,x\na,1\n")
	plan := study.Run("stages: {1-a: &t {run: load_table, path: t.csv}, 2-a: *t, 2_a: *t}").Plan
	lines := (&builder{outputs: plan.Outputs()}).python("csv")
	for _, name := range []string{"_1_a_table", "_2_a_table", "_2_a_table_"} {
		if strings.Count(lines, "\n"+name+" = ") != 1 {
			t.Errorf("no one %s in\n%s", name, lines)
		}
	}
}
