package report

import (
	"strings"
	"testing"

	"github.com/dcid/dcid/io/table"
)

func TestASweepLeadsWithWhatPassesHolm(t *testing.T) {
	names := []string{"a", "b"}
	verdicts := table.New(table.Text("y1", names), table.Text("y2", names), table.Text("reason", names),
		table.Bool("found", []bool{false, true}), table.Float64("p", []float64{0.5, 0.04}), table.Float64("p_holm", []float64{0.5, 0.08}))
	v := manyVerdicts(verdicts, names)
	if v.Found || !strings.HasPrefix(v.Headline, "No shared signal") || !strings.HasSuffix(v.Detail, "would be 1.") || v.Table.Rows[0][2].Text != "doubtful" {
		t.Errorf("got %+v with %v", v, v.Table.Rows)
	}
}
