package uses

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/analysis/dcor"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// comparedInputs are what a comparison reads beside its networks. Each is nil if it is not given.
type comparedInputs struct {
	set *artifact.ImageSet
	// features has a table for each side that is no network.
	features [2]*table.Table
	trait    *artifact.Trait
	// vectors stand for the target. They are by id, or by the trait's class if byClass is set.
	vectors *table.Table
	byClass bool
}

// readFeatures gives nil for an input of another sort.
func readFeatures(in *pipeline.Input) (t *table.Table, err error) {
	if features, ok := artifact.As[artifact.Features](in); ok {
		t, err = features.Table().ReadAll()
	}
	return t, err
}

func (s *compare) readTables(in *comparedInputs) (err error) {
	for side, input := range s.sides() {
		if in.features[side], err = readFeatures(input); err != nil {
			return err
		}
	}
	target, isTrait := artifact.As[artifact.Target](&s.Target)
	if !isTrait {
		in.vectors, err = readFeatures(&s.Target)
		return err
	}
	if in.trait, err = target.Read("split", s.Split); err != nil || !s.Vectors.Given() {
		return err
	}
	if in.vectors, err = s.Vectors.Table().ReadAll(); err != nil {
		return err
	}
	// Rows and classes may both be numbered from 0. Then only the rows' own vectors are as many as the rows.
	lacking := artifact.IDsMissing(in.trait.Classes, in.vectors.IDs())
	in.byClass = in.trait.HasClasses() && len(lacking) == 0 && len(artifact.IDsMissing(in.trait.IDs, in.vectors.IDs())) > len(in.trait.IDs)/2
	if len(lacking) > 0 && in.vectors.Len() < len(in.trait.IDs)/2 {
		return pipeline.Errorf("vectors", "has no row for the class %q of %s; its ids, such as %q, must be the classes' names or the rows' ids",
			lacking[0], in.trait.Label, in.vectors.IDs()[0])
	}
	return nil
}

// chooseRows gives the ids to compare on: held-out ones that every input has.
func (s *compare) chooseRows(job *pipeline.Job, in *comparedInputs) (ids []string, err error) {
	if in.set != nil {
		ids = in.set.IDs
	} else {
		ids = table.SortIDs(in.features[0].IDs())
	}
	if s.Split.Given() {
		parts, err := s.Split.Read()
		if err != nil {
			return nil, err
		}
		ids = seq.Pick(ids, parts.RowsIn(artifact.Test, ids))
	} else if len(job.Lineage()) > 0 {
		return nil, pipeline.Errorf("split", "is needed, since an input has learned from some rows; give the split that it was trained on")
	}
	if in.trait != nil {
		ids = having(ids, in.trait.IDs)
	}
	byID := []*table.Table{in.features[0], in.features[1], in.vectors}
	for i, setting := range []string{"a", "b", s.vectorsSetting()} {
		if byID[i] == nil || byID[i] == in.vectors && in.byClass || len(ids) == 0 {
			continue
		}
		if _, err := table.Common(ids, byID[i].IDs()); err != nil {
			return nil, pipeline.Errorf(setting, "%w; a vector for each class goes in `vectors`, beside a `target` of classes", err)
		}
		artifact.WarnLeftOut(job, artifact.IDsMissing(ids, byID[i].IDs()), "no row in "+setting)
		ids = having(ids, byID[i].IDs())
	}
	if len(ids) < dcor.FewestRows {
		return nil, pipeline.Errorf("split", "there are %d test rows, and distance correlation needs %d; raise the split's `test`", len(ids), dcor.FewestRows)
	}
	return seq.Thin(ids, s.Count), nil
}

// having keeps those ids that are among the others.
func having(ids, others []string) []string {
	at := table.Lookup(ids, others)
	return seq.Pick(ids, slices.DeleteFunc(seq.UpTo(len(ids)), func(i int) bool { return at[i] < 0 }))
}

func (s *compare) vectorsSetting() string {
	if s.Vectors.Given() {
		return "vectors"
	}
	return "target"
}

// matrixOf has a table's row for each of the ids, which may repeat.
func matrixOf(setting string, t *table.Table, ids []string) (*mat.Dense, error) {
	m, err := t.Take(table.Lookup(ids, t.IDs())).Matrix()
	if err != nil {
		return nil, pipeline.Errorf(setting, "%w", err)
	}
	return m, nil
}

// targetMatrix has each row's vector, or else its number or the indicators of its class.
func (s *compare) targetMatrix(c *comparison) (*mat.Dense, error) {
	if c.vectors != nil && !c.byClass {
		return matrixOf(s.vectorsSetting(), c.vectors, c.ids)
	}
	var classes []string
	var points []float32
	for _, value := range c.trait.At(c.ids) {
		if c.byClass {
			classes = append(classes, c.trait.Classes[int(value)])
		} else {
			points = append(points, c.trait.Point(value)...)
		}
	}
	if c.byClass {
		return matrixOf("vectors", c.vectors, classes)
	}
	return analysis.FromFloat32(points, len(c.ids)), nil
}
