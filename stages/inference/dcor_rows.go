package inference

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// A dcorVariable is one side of a distance correlation.
type dcorVariable struct {
	setting  string
	input    artifact.Table
	columns  []string
	formulas []*formula.Formula
	table    *table.Table
}

func (v *dcorVariable) check() (err error) {
	v.formulas, err = expression.CheckColumns(v.setting+"_columns", v.columns, v.input)
	return err
}

// read loads the named columns, or else all but those that repeat the ids.
func (v *dcorVariable) read() (err error) {
	if len(v.formulas) > 0 {
		v.table, err = expression.Evaluate(v.setting+"_columns", v.input, v.formulas, nil)
		return err
	}
	if v.table, err = v.input.ReadAll(); err != nil {
		return err
	}
	for _, c := range v.table.Without(table.ID).Columns() {
		if c.Kind() != table.KindText {
			continue
		}
		if !slices.Equal(c.Strings(), v.table.IDs()) {
			return pipeline.Errorf(v.setting, "the table's column %q is text; name the columns to use in `%s_columns`", c.Name(), v.setting)
		}
		v.table = v.table.Without(c.Name())
	}
	return nil
}

// completeIDs lists the rows that have no missing value.
func (v *dcorVariable) completeIDs() []string {
	rows := seq.UpTo(v.table.Len())
	for _, c := range v.table.Columns() {
		rows = slices.DeleteFunc(rows, c.IsNull)
	}
	return seq.Pick(v.table.IDs(), rows)
}

// readMatched gives the variables on the same rows.
func (s *distanceCorrelation) readMatched(ctx context.Context, job *pipeline.Job, parts *artifact.Partition) (*dcorRows, []*mat.Dense, error) {
	err := job.ForEach(ctx, len(s.variables), func(i int) error {
		v := s.variables[i]
		err := v.read()
		if err == nil && parts != nil {
			v.table = v.table.Take(s.rowsInPart(parts, v.table.IDs()))
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	ids, err := s.matchIDs(job)
	if err != nil {
		return nil, nil, err
	}
	rows, err := s.chooseRows(job, parts, ids)
	if err != nil {
		return nil, nil, err
	}
	if ids = rows.ids; len(ids) < dcor.FewestRows {
		return nil, nil, pipeline.Errorf("x", "distance correlation needs at least %d rows, and there are %d", dcor.FewestRows, len(ids))
	}
	matrices := make([]*mat.Dense, len(s.variables))
	return rows, matrices, job.ForEach(ctx, len(s.variables), func(i int) error {
		v := s.variables[i]
		t, err := v.table.ByID(ids)
		if err == nil {
			matrices[i], err = t.Matrix()
		}
		if v.table = nil; err != nil {
			return pipeline.Errorf(v.setting, "%w; `incomplete: drop` leaves out rows with missing values", err)
		}
		return nil
	})
}

func (s *distanceCorrelation) rowsInPart(parts *artifact.Partition, ids []string) []int {
	if s.Part != "all" {
		return parts.RowsIn(s.Part, ids)
	}
	inSplit := table.Lookup(ids, parts.IDs)
	return slices.DeleteFunc(seq.UpTo(len(ids)), func(row int) bool { return inSplit[row] < 0 })
}

func (s *distanceCorrelation) matchIDs(job *pipeline.Job) (ids []string, err error) {
	ids = s.variables[0].table.IDs()
	for _, v := range s.variables {
		own := v.table.IDs()
		if s.Incomplete == "drop" {
			own = v.completeIDs()
		}
		if ids, err = table.Common(ids, own); err != nil {
			return nil, pipeline.Errorf(v.setting, "%w", err)
		}
	}
	for _, v := range s.variables {
		left := artifact.IDsMissing(v.table.IDs(), ids)
		if len(left) > 0 && s.Incomplete != "drop" {
			return nil, pipeline.Errorf(v.setting, "the ids do not match: %d of its %d, such as %q, are not in every variable; "+
				"check the `id` settings, or set `incomplete: drop`", len(left), v.table.Len(), left[0])
		}
		artifact.WarnLeftOut(job, left, "a row in "+v.setting+" but a missing value, or no row in another variable")
	}
	return ids, nil
}
