package pipeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline/store"
)

// A history holds the key that each step last had, by its label and by its stage's name.
type history map[string]store.Key

// lastManifest is the note that names the manifest that was run last.
const lastManifest = "last manifest"

func historyNote(manifest string) string { return "history " + manifest }

func (p *Plan) history(manifest string) history {
	past := history{}
	_ = json.Unmarshal(p.Engine.Store.Note(historyNote(manifest)), &past) // There may be none.
	return past
}

// remember notes the keys of the finished steps, for later plans to compare with.
func (p *Plan) remember() {
	if p.session == nil {
		return
	}
	past, changed := p.history(p.Manifest.Name), false
	for _, step := range p.Steps {
		if label := step.String(); step.Done() && past[label] != step.Key {
			past[label], past[step.Stage], changed = step.Key, step.Key, true
		}
	}
	// Notes only explain, so a run does not fail for them.
	if changed {
		data, _ := json.Marshal(past)
		_ = p.session.SetNote(historyNote(p.Manifest.Name), data)
	}
	if name := []byte(p.Manifest.Name); !bytes.Equal(p.session.Note(lastManifest), name) {
		_ = p.session.SetNote(lastManifest, name)
	}
}

// Reasons says, after a survey, why each step that is not cached is not. It
// compares the step with what stood in its place when this manifest last ran,
// or else when any did.
func (p *Plan) Reasons() map[*Step]string {
	s := p.Engine.Store
	past := p.history(p.Manifest.Name)
	if len(past) == 0 {
		past = p.history(string(s.Note(lastManifest)))
	}
	records := map[store.Key]*store.Record{{}: nil}
	reasons := map[*Step]string{}
	for _, step := range p.Steps {
		if step.Done() {
			continue
		}
		key := cmp.Or(past[step.String()], past[step.Stage])
		if _, seen := records[key]; !seen {
			records[key], _ = s.Lookup(key)
		}
		reasons[step] = strings.Join(step.reasons(key, records[key]), "; ")
	}
	return reasons
}

// reasons compares the step with the one that last had its place. That one's
// record is nil if it is gone.
func (s *Step) reasons(lastKey store.Key, last *store.Record) []string {
	var reasons []string
	switch {
	case s.damage != nil:
		return []string{"damaged: " + strings.ReplaceAll(s.damage.Error(), "\n", ": ")}
	case last != nil:
		reasons = s.changes(last)
	case s.State == ToRun && lastKey != store.Key{}:
		reasons = []string{"its last result is no longer in the store"}
	}
	if s.State == Waiting {
		return append(reasons, "waits on "+listed(s.unfinishedInputs()))
	}
	if len(reasons) == 0 {
		reasons = []string{"not run before"}
	}
	if s.plan.Engine.Store.HasCheckpoint(s.Key) {
		reasons = append(reasons, "goes on from a checkpoint")
	}
	return reasons
}

func (s *Step) unfinishedInputs() []string {
	var stages []string
	for _, e := range s.edges {
		if !e.from.Done() && !slices.Contains(stages, e.written.Text) {
			stages = append(stages, e.written.Text)
		}
	}
	return stages
}

func (s *Step) changes(last *store.Record) []string {
	if last.Kind != s.Kind.Name {
		return []string{fmt.Sprintf("`run` %s → %s", last.Kind, s.Kind.Name)}
	}
	var changes []string
	if last.Version != s.Kind.Version {
		changes = append(changes, fmt.Sprintf("%s version %d → %d", last.Kind, last.Version, s.Kind.Version))
	}
	for _, name := range differing(last.Settings, s.settings) {
		files, named := s.sourceChanges(name, last)
		if !named {
			files = fmt.Sprintf("`%s` %s → %s", name, cmp.Or(last.Settings[name], "not set"), cmp.Or(s.settings[name], "not set"))
		}
		changes = append(changes, files)
	}
	return append(changes, s.inputChanges(last)...)
}

// sourceChanges says how the files of a setting differ, if it names any.
func (s *Step) sourceChanges(setting string, last *store.Record) (string, bool) {
	byName := func(sources []store.Source) map[string]Digest {
		digests := map[string]Digest{}
		for _, source := range sources {
			if source.Setting == setting {
				digests[source.Name] = source.Digest
			}
		}
		return digests
	}
	sources, _ := s.plan.Engine.Store.Sources(last) // Then every file is new.
	before, now := byName(sources), byName(s.listSources())
	var changes []string
	for _, name := range differing(before, now) {
		verb := "changed"
		if _, ok := before[name]; !ok {
			verb = "added"
		} else if _, ok := now[name]; !ok {
			verb = "removed"
		}
		changes = append(changes, fmt.Sprintf("`%s` %s", name, verb))
	}
	return cmp.Or(listed(changes), fmt.Sprintf("`%s` names its files differently", setting)), len(before)+len(now) > 0
}

// inputChanges names the edges whose finished inputs differ from the last ones.
func (s *Step) inputChanges(last *store.Record) []string {
	before, now := map[string][]store.Input{}, map[string][]store.Input{}
	unknown := map[string]bool{}
	for _, input := range last.Inputs {
		before[input.Edge] = append(before[input.Edge], input)
	}
	for _, e := range s.edges {
		if name := e.setting.Name; e.from.Done() {
			now[name] = append(now[name], e.input())
		} else {
			unknown[name] = true
		}
	}
	var changes []string
	for _, setting := range s.Kind.Describe() {
		was, is := before[setting.Name], now[setting.Name]
		if unknown[setting.Name] || slices.EqualFunc(was, is, func(a, b store.Input) bool { return a.Read == b.Read }) {
			continue
		}
		change := fmt.Sprintf("input `%s` changed", setting.Name)
		if len(was) == 1 && len(is) == 1 {
			if parts := differing(was[0].Parts, is[0].Parts); len(parts) > 0 {
				change += " (" + listed(parts) + ")"
			}
		}
		changes = append(changes, change)
	}
	return changes
}

// differing lists, in order, the keys whose values differ or that one map lacks.
func differing[V comparable](a, b map[string]V) []string {
	all := make(map[string]V, len(a))
	maps.Copy(all, a)
	maps.Copy(all, b)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool {
		x, inA := a[key]
		y, inB := b[key]
		return inA == inB && x == y
	})
}

func listed(items []string) string {
	const shown = 3
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
