package pipeline

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Narrator is a kind that can say what its steps did, in the past tense, for the Methods
// of a paper. It is called on [Kind.Settings], with all of a run's steps of the kind.
type Narrator interface {
	Narrate(done Done) (string, error)
}

// Done is finished steps. Its methods give the distinct values of something over the steps that have it.
type Done []*Step

// Setting is a setting in canonical form.
func (d Done) Setting(name string) Values {
	return d.values(func(s *Step) []string { return []string{s.Record.Settings[name]} })
}

// Note is what the steps gave to [Job.Note].
func (d Done) Note(name string) Values {
	return d.values(func(s *Step) []string { return []string{s.Record.Origin.Notes[name]} })
}

// Printed is what the steps gave to [Job.Summarize].
func (d Done) Printed(name string) Values {
	return d.values(func(s *Step) (texts []string) {
		for _, field := range slices.Concat(s.Record.Summary...) {
			if field.Name == name {
				texts = append(texts, field.Value)
			}
		}
		return texts
	})
}

func (d Done) values(of func(*Step) []string) (values Values) {
	seen := map[string]bool{"": true}
	for _, step := range d {
		for _, text := range of(step) {
			if !seen[text] {
				seen[text], values = true, append(values, text)
			}
		}
	}
	return values
}

// Values are distinct texts.
type Values []string

// String gives the range of numbers, and else the texts with "or" between them.
func (v Values) String() string {
	var numbers []float64
	for _, text := range v {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return v.List("or")
		}
		numbers = append(numbers, number)
	}
	if len(numbers) == 0 {
		return ""
	}
	slices.Sort(numbers)
	format := func(x float64) string {
		if x >= 100 {
			return strconv.FormatFloat(x, 'f', 0, 64)
		}
		return strconv.FormatFloat(x, 'g', 3, 64)
	}
	return strings.Join(slices.Compact([]string{format(numbers[0]), format(numbers[len(numbers)-1])}), " to ")
}

// List writes the texts as a sentence would, with a conjunction before the last. It counts those past the twelfth.
func (v Values) List(conjunction string) string {
	const most = 12
	if len(v) > most+1 {
		v = append(slices.Clone(v[:most]), strconv.Itoa(len(v)-most)+" more")
	}
	if len(v) < 2 {
		return strings.Join(v, "")
	}
	return strings.Join(v[:len(v)-1], ", ") + " " + conjunction + " " + v[len(v)-1]
}

// Has reports whether the text is among the values.
func (v Values) Has(text string) bool { return slices.Contains(v, text) }

// Items are the distinct members of settings that are lists of text.
func (v Values) Items() (items Values) {
	for _, list := range v {
		var members []string
		_ = json.Unmarshal([]byte(list), &members) // Anything else has none.
		for _, member := range members {
			if !items.Has(member) {
				items = append(items, member)
			}
		}
	}
	return items
}
