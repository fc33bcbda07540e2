package report

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dcid/dcid/export"
)

// provenance says where the results came from, and how to load them.
type provenance struct {
	Facts    [][2]string
	Sources  []string
	Manifest string
	Python   string
}

func (b *builder) provenance(format string) provenance {
	const mostSources = 20
	full := b.plan.Provenance()
	builds, hosts, backends := map[string]bool{}, map[string]bool{}, map[string]bool{}
	var last time.Time
	for _, step := range b.steps {
		origin := step.Record.Origin
		builds[origin.Build], hosts[origin.Host], backends[origin.Notes["backend"]] = true, true, true
		if origin.Started.After(last) {
			last = origin.Started
		}
	}
	p := provenance{Manifest: string(b.plan.Resolved()), Python: b.python(format)}
	p.Facts = slices.DeleteFunc([][2]string{
		{"Computed by dcid", listOf(builds)}, {"On", listOf(hosts)}, {"Backend", listOf(backends)},
		{"Last step started", last.UTC().Format("2006-01-02 15:04 UTC")}, {"Store", full.Store},
	}, func(fact [2]string) bool { return fact[1] == "" || len(b.steps) == 0 })
	paths := slices.Sorted(maps.Keys(full.Sources))
	for _, path := range paths[:min(len(paths), mostSources)] {
		p.Sources = append(p.Sources, fmt.Sprintf("%.16s  %s", full.Sources[path], path))
	}
	if len(paths) > mostSources {
		p.Sources = append(p.Sources, fmt.Sprintf("and %d more", len(paths)-mostSources))
	}
	return p
}

func listOf(set map[string]bool) string {
	delete(set, "")
	return strings.Join(slices.Sorted(maps.Keys(set)), ", ")
}

// python is the lines that load each exported table.
func (b *builder) python(format string) string {
	lines := []string{"import pandas as pd"}
	if format == "npy" {
		lines = slices.Insert(lines, 0, "import numpy as np")
	}
	notInName, taken := regexp.MustCompile(`^(\d)|\W`), map[string]bool{}
	for _, o := range b.outputs {
		if !o.Exported {
			continue
		}
		for _, file := range export.Tables(o) {
			name := notInName.ReplaceAllString(o.Stage+"_"+strings.TrimSuffix(file, ".parquet"), "_$1")
			for taken[name] {
				name += "_"
			}
			taken[name] = true
			lines = append(lines, name+" = "+export.LoadLine(o.Stage, file, format))
		}
	}
	return strings.Join(lines, "\n")
}
