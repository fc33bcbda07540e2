package expression

import (
	"slices"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/formula"
)

// A Term is a column or an expression in a list of columns.
type Term struct {
	*formula.Formula
	// Matched is set for a column that only a wildcard names.
	Matched bool
}

// CheckTerms is [CheckAll] for a list in which * stands for any text in a column's name. An item
// that can be read as an expression, such as a*b, is one. No term is given twice.
func CheckTerms(setting string, texts []string, data artifact.Table) ([]Term, error) {
	var terms []Term
	at := map[string]int{}
	add := func(t Term) {
		if i, seen := at[t.String()]; seen {
			terms[i].Matched = terms[i].Matched && t.Matched
		} else {
			at[t.String()], terms = len(terms), append(terms, t)
		}
	}
	names := slices.DeleteFunc(slices.Clone(data.Columns()), func(name string) bool { return name == table.ID })
	for i, text := range texts {
		formulas, err := CheckAll(setting, texts[i:i+1], data)
		if err == nil {
			add(Term{Formula: formulas[0]})
			continue
		}
		if !strings.Contains(text, "*") {
			return nil, err
		}
		matches := table.Select(names, text)
		if len(matches) == 0 {
			return nil, pipeline.Errorf(setting, "no column matches %q; the columns are %s", text, artifact.SomeOf(names))
		}
		data.Use(matches...)
		for _, name := range matches {
			add(Term{formula.Column(name), true})
		}
	}
	return terms, nil
}

// CheckColumns is [CheckTerms] for a kind that treats all columns alike.
func CheckColumns(setting string, texts []string, data artifact.Table) ([]*formula.Formula, error) {
	terms, err := CheckTerms(setting, texts, data)
	return Formulas(terms), err
}

// Formulas are the terms' own.
func Formulas(terms []Term) (formulas []*formula.Formula) {
	for _, term := range terms {
		formulas = append(formulas, term.Formula)
	}
	return formulas
}
