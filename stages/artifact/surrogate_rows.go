package artifact

import (
	"cmp"
	"math"
	"slices"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// pooledTraitsFile has the group and both traits of each row of [SurrogateFile].
const pooledTraitsFile = "rows.parquet"

// pooledTable has the ids, ψ1, ψ2 and Ẑ's columns.
func pooledTable(rows analysis.PooledRows) *table.Table {
	t := table.New(table.Text(table.ID, rows.IDs))
	for side, values := range rows.Psi {
		t = t.With(table.Float64(analysis.PsiName(side), values))
	}
	for j, values := range rows.Z {
		t = t.With(table.Float64(ZName(j), values))
	}
	return t
}

func writePooledRows(job *pipeline.Job, rows analysis.PooledRows) error {
	traits := table.New(table.Text(table.ID, rows.IDs), table.Text(groupColumn, rows.Groups),
		table.Float64(traitColumns[0], rows.Y[0]), table.Float64(traitColumns[1], rows.Y[1]))
	return cmp.Or(
		pooledTable(rows).With(table.Bool(HeldOutColumn, rows.HeldOut)).WriteParquet(job.Path(SurrogateFile)),
		traits.WriteParquet(job.Path(pooledTraitsFile)))
}

// HeldOutScores are a [Surrogate]'s held-out rows.
type HeldOutScores struct {
	IDs, Groups []string
	// Traits are the names, and Y the values as they were adjusted, with NaN where one is missing.
	Traits [2]string
	Y      [2][]float64
	// Scores are ψ1, ψ2 and Ẑ's columns.
	Scores []PooledScore

	cautions []string
}

// A PooledScore is a column that was read from the images.
type PooledScore struct {
	Name string
	// Of is the trait that it is a part of, 0 or 1, or −1 for Ẑ.
	Of int
	// Values is nil if the score was withheld.
	Values []float64
}

// HeldOut gives the rows that a fit held out.
func (s Surrogate) HeldOut() (*HeldOutScores, error) {
	scores, errScores := table.ReadParquet(s.Artifact().Path(SurrogateFile))
	traits, errTraits := table.ReadParquet(s.Artifact().Path(pooledTraitsFile), table.ID, groupColumn, traitColumns[0], traitColumns[1])
	correlations, errCorrelations := s.Correlations()
	if err := cmp.Or(errScores, errTraits, errCorrelations); err != nil {
		return nil, err
	}
	flags, err := scores.Column(HeldOutColumn)
	if err != nil {
		return nil, err
	}
	columns := traits.Columns()
	h := &HeldOutScores{IDs: traits.IDs(), Groups: columns[1].Strings(), Y: [2][]float64{columns[2].Numbers(), columns[3].Numbers()}}
	for i, c := range scores.Without(table.ID, HeldOutColumn).Columns() {
		score := PooledScore{Name: c.Name(), Of: -1}
		if values := c.Numbers(); !slices.ContainsFunc(values, math.IsNaN) {
			score.Values = values
		}
		if i < len(correlations) {
			score.Of, h.Traits[i] = i, correlations[i].Of
			if caution := correlations[i].caution(); caution != "" {
				h.cautions = append(h.cautions, caution)
			}
		}
		h.Scores = append(h.Scores, score)
	}
	held := flags.Numbers()
	return h.take(slices.DeleteFunc(seq.UpTo(len(held)), func(row int) bool { return held[row] != 1 })), nil
}

// caution is what a user of the surrogate's values must know, or empty.
func (c SurrogateCorrelation) caution() string {
	switch {
	case c.Withheld:
		return c.Surrogate + " is withheld: " + c.Reason
	case c.Reason != "":
		return NotDetermined(c.Reason)
	}
	return ""
}

// Warn passes on why a surrogate is withheld or in doubt.
func (h *HeldOutScores) Warn(job *pipeline.Job) {
	for _, caution := range h.cautions {
		job.Warnf("%s", caution)
	}
}

// ByID is the rows with these ids, which must all be there.
func (h *HeldOutScores) ByID(ids []string) *HeldOutScores { return h.take(table.Lookup(ids, h.IDs)) }

func (h *HeldOutScores) take(rows []int) *HeldOutScores {
	out := *h
	out.IDs, out.Groups, out.Y = seq.Pick(h.IDs, rows), seq.Pick(h.Groups, rows), [2][]float64{seq.Pick(h.Y[0], rows), seq.Pick(h.Y[1], rows)}
	out.Scores = slices.Clone(h.Scores)
	for i, score := range h.Scores {
		if score.Values != nil {
			out.Scores[i].Values = seq.Pick(score.Values, rows)
		}
	}
	return &out
}

// Verdict gives the pooled verdict.
func (s Surrogate) Verdict() (Verdict, error) { return VerdictFile.readOne(s.Input) }

// Fits are those that a surrogate stage pooled. It refers to them through the edge shared. A model that was scored in another cohort has none.
func (s Surrogate) Fits() (fits []Shared) {
	for _, in := range s.Refs("shared") {
		fits = append(fits, Shared{in})
	}
	return fits
}
