package pipeline_test

import (
	"context"
	"slices"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/internal/toy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

// columnA is an edge that declares one column of a sheet.
type columnA struct{ *pipeline.Input }

func (columnA) Sort() pipeline.Sort {
	return pipeline.Sort{Accepts: []string{"sheet"}, Reads: []string{"column/a"}}
}

type peek struct {
	Sheet columnA `yaml:"sheet" refer:"true" help:"the sheet"`
	How   string  `yaml:"how" help:"what to read of it"`
}

func (s *peek) Run(context.Context, *pipeline.Job) error {
	readSheet(s.Sheet.Artifact(), s.How)
	return nil
}

type peekThrough struct {
	Peek pipeline.Input `yaml:"peek" help:"a stage that refers to a sheet"`
	How  string         `yaml:"how" help:"what to read of that sheet"`
}

func (s *peekThrough) Run(context.Context, *pipeline.Job) error {
	readSheet(s.Peek.Ref("sheet").Artifact(), s.How)
	return nil
}

func readSheet(a *pipeline.Artifact, how string) {
	switch how {
	case "file":
		a.Path(toy.File)
	case "presence":
		a.Has(toy.File)
	case "digest":
		a.Digest()
	default:
		a.Path(toy.File, "column/"+how)
	}
}

func TestAnUndeclaredReadFailsTheStep(t *testing.T) {
	study := pipelinetest.New(t, append(slices.Clone(toy.Kinds),
		pipeline.Kind{Name: "peek", Version: 1, Settings: &peek{}}, pipeline.Kind{Name: "through", Version: 1, Settings: &peekThrough{}}))
	study.Write("sheet.txt", "a=1 b=2")
	const manifest = `
stages:
  sheet:   {run: sheet, path: sheet.txt}
  peek:    {run: peek, sheet: sheet, how: a}
  through: {run: through, peek: peek, how: a}`
	study.Run(manifest)
	for _, stage := range []string{"peek", "through"} {
		for _, how := range []string{"b", "file", "presence", "digest"} {
			for range 2 { // The second run shows that the first stored nothing.
				_, err := study.Try(manifest, stage+".how="+how)
				testenv.WantError(t, err, "the kind "+stage+" reads", "declares only column/a")
			}
		}
	}
}
