package traits

import (
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/expression"
	"github.com/dcid/dcid/stages/formula"
)

// A namedPart is a part whose rows a condition names.
type namedPart struct {
	part      string
	condition *formula.Formula
}

func (n namedPart) setting() string { return n.part + "_where" }

// noPart marks a row that is left out of the split.
const noPart = "none"

func (s *split) checkNamed() error {
	if s.TestWhere != "" && (s.Test != nil || s.Folds > 0) {
		return pipeline.Errorf("test_where", "names the test rows, so remove `test` and `folds`; to hold out each site in turn, make the site an axis")
	}
	for _, n := range []struct {
		part string
		text *string
	}{{artifact.Test, &s.TestWhere}, {artifact.Validation, &s.ValidationWhere}} {
		named := namedPart{part: n.part}
		var err error
		if named.condition, err = expression.Check(named.setting(), n.text, s.Data); err != nil {
			return err
		}
		if named.condition != nil {
			s.named = append(s.named, named)
		}
	}
	if s.TestWhere != "" {
		s.Test = new(0.0)
	}
	if s.ValidationWhere != "" {
		s.Validation = 0
	}
	return nil
}

// nameParts gives each row the part that a condition names, or "" if chance is to
// choose one. A row that may belong to a named part, or whose group does, gets [noPart].
func (s *split) nameParts(job *pipeline.Job, ids, groups []string) ([]string, error) {
	parts := make([]string, len(ids))
	for _, named := range s.named {
		meets, err := named.evaluate(s.Data)
		if err != nil {
			return nil, err
		}
		taken := map[string]bool{}
		for row, group := range groups {
			if value, _ := meets.Float(row); value != 1 || parts[row] == noPart {
				continue
			}
			if parts[row] != "" {
				return nil, pipeline.Errorf(named.setting(), "the row %q meets `test_where` too, and can be in only one part", ids[row])
			}
			parts[row], taken[group] = named.part, true
		}
		if len(taken) == 0 {
			return nil, pipeline.Errorf(named.setting(), "none of the %d rows has %s", len(ids), named.condition)
		}
		var unknown, related []int
		for row, part := range parts {
			switch {
			case part != "":
			case taken[groups[row]]:
				parts[row], related = noPart, append(related, row)
			case meets.IsNull(row):
				parts[row], unknown = noPart, append(unknown, row)
			}
		}
		artifact.WarnLeftOut(job, seq.Pick(ids, related), "a subject or a group that has rows in the "+named.part+" part")
		artifact.WarnLeftOut(job, seq.Pick(ids, unknown), "no value of "+named.condition.String())
	}
	return parts, nil
}

func (n namedPart) evaluate(data artifact.Table) (table.Column, error) {
	t, err := expression.Operands(data, n.condition)
	if err != nil {
		return table.Column{}, err
	}
	meets, err := n.condition.Condition(t, seq.UpTo(t.Len()), nil)
	if err != nil {
		return meets, expression.Blame(n.setting(), err)
	}
	return meets, nil
}
