package report

import (
	"math"
	"strings"
	"testing"

	"github.com/dcid/dcid/stages/artifact"
)

func TestASweepLeadsWithWhatPassesHolm(t *testing.T) {
	v := manyVerdicts([]judged{{P: 0.5, PHolm: 0.5}, {Found: true, P: 0.04, PHolm: 0.08}})
	if v.Found || !strings.HasPrefix(v.Headline, "No shared signal") || !strings.HasSuffix(v.Detail, "would be 1.") || v.Table.Rows[0][2].Text != "doubtful" {
		t.Errorf("got %+v with %v", v, v.Table.Rows)
	}
}

func TestAHeadlineSaysNoMoreThanItsTable(t *testing.T) {
	nan := math.NaN()
	found := artifact.Verdict{Y1: "Age (adjusted for Sex)", Y2: "GM", Found: true, Adjust: "Sex", Withheld: "ψ1", Imaged: 0.4, AUCFirst: nan, AUCSecond: nan}
	untested := artifact.Verdict{Y1: "Age", Y2: "GM", P: nan, PDependence: nan, ImagedLow: nan, Adjust: "Sex"}
	for want, v := range map[string]verdict{
		"“Age (adjusted for Sex)” and GM share a signal, but ψ1 had to be withheld": oneVerdict(found),
		"Age and GM could not be tested for a shared signal":                        oneVerdict(untested),
		"A shared signal was found in 1 of 1 tests, adjusted for Sex; in 1 of them a surrogate had to be withheld; 1 more could not be made": manyVerdicts(
			[]judged{{Verdict: found, label: "a"}, {Verdict: untested, label: "b"}}),
	} {
		if v.Headline != want {
			t.Errorf("got %q, want %q", v.Headline, want)
		}
	}
	if lead := oneVerdict(found).Lead; !strings.HasPrefix(lead, "The images carry a correlation of 0.40") {
		t.Errorf("the lead is %q", lead)
	}
}
