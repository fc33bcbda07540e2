package artifact

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/dcid/dcid/internal/testenv"
)

func TestRecordsSurviveATable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Verdict {
			return Verdict{
				Y1: rapid.String().Draw(t, "y1"), Found: rapid.Bool().Draw(t, "found"), HeldOut: rapid.IntRange(0, 1e9).Draw(t, "rows"),
				P: rapid.OneOf(rapid.Float64(), rapid.Just(math.NaN())).Draw(t, "p"),
			}
		})).Draw(t, "rows")
		got, err := VerdictFile.Parse(Tabulate(rows...))
		if err != nil || fmt.Sprint(got) != fmt.Sprint(rows) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func TestOnlyAnOptionalColumnMayBeMissing(t *testing.T) {
	scores := Tabulate(Score{ICM: 0.5})
	if rows, err := GridScoresFile.Parse(scores); err != nil || rows[0] != (GridScore{ICM: 0.5}) {
		t.Errorf("got %v, %v", rows, err)
	}
	_, err := GridScoresFile.Parse(scores.Without("leak"))
	testenv.WantError(t, err, "scores.parquet", "leak")
}
