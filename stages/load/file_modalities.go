package load

import (
	"fmt"
	"slices"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// checkModalities finds the sources of each pattern. Their fields must be the same, or rows could be paired wrongly.
func (s *fileRows) checkModalities(c *pipeline.Check) (err error) {
	s.sources = make([][]scanSource, len(s.patterns))
	fields := slices.Sorted(slices.Values(s.first().Fields))
	for i, pattern := range s.patterns {
		if !slices.Equal(slices.Sorted(slices.Values(pattern.Fields)), fields) {
			return pipeline.Errorf("images", "the first pattern has the fields %q, and pattern %d has %q; give each modality the same", s.first().Fields, i+1, pattern.Fields)
		}
		if s.sources[i], err = completePairs(c, "images", pattern); err != nil {
			return err
		}
	}
	return nil
}

// matchModalities keeps the rows that have a scan of every modality. It lists their
// scans one modality after another, given the rows' matches of the first.
func (s *fileRows) matchModalities(job *pipeline.Job, t *table.Table, firsts []int) (*table.Table, []scanSource, error) {
	byModality, complete := [][]scanSource{seq.Pick(s.sources[0], firsts)}, seq.UpTo(t.Len())
	if len(s.patterns) == 1 {
		return t, byModality[0], nil
	}
	// The paths are matched with each other, since a table's column may have been renamed or retyped.
	keys := table.New(table.Text(table.ID, t.IDs()))
	for i, field := range s.first().Fields {
		values := make([]string, len(firsts))
		for row, m := range firsts {
			values[row] = s.first().Matches[m].Values[i]
		}
		keys = keys.With(table.Text(field, values))
	}
	for i, pattern := range s.patterns[1:] {
		sources, lacking, err := matchRows(keys, "images", pattern, s.sources[i+1])
		if err != nil {
			return nil, nil, err
		}
		artifact.WarnLeftOut(job, seq.Pick(t.IDs(), lacking), fmt.Sprint("no scan of modality ", i+2))
		complete = slices.DeleteFunc(complete, func(row int) bool {
			_, found := slices.BinarySearch(lacking, row)
			return found
		})
		byModality = append(byModality, sources)
	}
	if len(complete) == 0 {
		return nil, nil, pipeline.Errorf("images", "no row has a scan of every modality; check that the patterns spell the ids alike")
	}
	var all []scanSource
	for _, sources := range byModality {
		all = append(all, seq.Pick(sources, complete)...)
	}
	return t.Take(complete), all, nil
}

// groupChannels makes the scans of later modalities the others of the first so many.
func groupChannels(scans []artifact.Scan, rows int) []artifact.Scan {
	for i, scan := range scans[rows:] {
		scans[i%rows].Others = append(scans[i%rows].Others, scan)
	}
	return scans[:rows]
}
