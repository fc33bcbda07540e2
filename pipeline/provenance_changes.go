package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline/store"
)

// Identity is the same for two runs of the same steps on the same content.
func (p Provenance) Identity() Digest {
	hash := store.NewHash()
	for _, step := range p.Steps {
		hash.Add(step.Step, step.Key.String(), step.Error)
	}
	return hash.Digest()
}

// Changes says how a run differs from an earlier one: in its stages, their settings, its source files and its failures.
func (p Provenance) Changes(before Provenance) (changes []string) {
	note := func(what string, names []string) {
		if len(names) > 0 {
			changes = append(changes, what+" "+listed(names))
		}
	}
	now, then := p.settings(), before.settings()
	var failed []string
	for _, step := range p.Steps {
		if step.Error != "" {
			failed = append(failed, step.Step)
		}
	}
	note("failed:", failed)
	note("with", keysLacking(now, then))
	note("without", keysLacking(then, now))
	for _, stage := range slices.Sorted(maps.Keys(now)) {
		if then[stage] != nil {
			changes = append(changes, settingChanges(stage, then[stage], now[stage])...)
		}
	}
	note("new content in", p.sourcesNotIn(before))
	if gone := before.sourcesNotIn(p); len(p.Sources) < len(before.Sources) {
		note("no longer read:", gone)
	}
	if p.Build != before.Build {
		changes = append(changes, fmt.Sprintf("dcid %s → %s", before.Build, p.Build))
	}
	return changes
}

// settings has, by stage and setting, the values over the sweep.
func (p Provenance) settings() map[string]map[string][]string {
	stages := map[string]map[string][]string{}
	for _, step := range p.Steps {
		stage, _, _ := strings.Cut(step.Step, " ")
		if stages[stage] == nil {
			stages[stage] = map[string][]string{"run": {step.Kind}}
		}
		for name, value := range step.Settings {
			if values := stages[stage][name]; !slices.Contains(values, value) && !holdsDigest.MatchString(value) {
				stages[stage][name] = append(values, value)
			}
		}
	}
	return stages
}

// holdsDigest matches a setting that names files, whose changes are told by the files' names.
var holdsDigest = regexp.MustCompile(`[0-9a-f]{64}`)

func settingChanges(stage string, then, now map[string][]string) (changes []string) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(now)), keysLacking(then, now)) {
		if !slices.Equal(then[name], now[name]) {
			changes = append(changes, fmt.Sprintf("%s.%s %s → %s", stage, name, cmp.Or(listed(then[name]), "unset"), cmp.Or(listed(now[name]), "unset")))
		}
	}
	return changes
}

func keysLacking[T any](have, others map[string]T) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(have)), func(key string) bool {
		_, ok := others[key]
		return ok
	})
}

// sourcesNotIn names the source files whose content another run did not read.
func (p Provenance) sourcesNotIn(other Provenance) (names []string) {
	read := map[Digest]bool{}
	for _, digest := range other.Sources {
		read[digest] = true
	}
	for _, path := range slices.Sorted(maps.Keys(p.Sources)) {
		if !read[p.Sources[path]] {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}
