package report

import (
	"strings"
	"testing"

	"github.com/dcid/dcid/stages/artifact"
)

func TestASweepLeadsWithWhatPassesHolm(t *testing.T) {
	names := []string{"a", "b"}
	verdicts := []artifact.Verdict{{P: 0.5, PHolm: 0.5}, {Found: true, P: 0.04, PHolm: 0.08}}
	v := manyVerdicts(verdicts, names)
	if v.Found || !strings.HasPrefix(v.Headline, "No shared signal") || !strings.HasSuffix(v.Detail, "would be 1.") || v.Table.Rows[0][2].Text != "doubtful" {
		t.Errorf("got %+v with %v", v, v.Table.Rows)
	}
}
