package slurm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dcid/dcid/internal/toy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
)

func TestBundle(t *testing.T) {
	plan, err := pipelinetest.New(t, toy.Kinds).Plan(`
resources: {time: "10", gpus: 1, memory: 1G}
matrix: {a: [1, 2], b: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10], c: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
stages:
  data: {run: text, value: x}
  wide: {run: join, parts: data, resources: {cpus: 32, memory: 64G}}
  net:  {run: grind, data: wide, rate: $a}
  tag:  {run: text, value: $b-$c}
  pair: {run: join, parts: [net, tag]}
  last: {run: trace, join: pair}`)
	if err != nil {
		t.Fatal(err)
	}
	e := &executor{plan: plan, Resources: pipeline.Resources{Memory: "2G"}}
	var got []string
	for _, g := range bundle(plan.Steps, e.resourcesOf) {
		var sizes []int
		for _, task := range g.tasks {
			sizes = append(sizes, len(task))
			if ready := feasible(task); g.phase == 0 && len(ready) != len(task) || g.phase > 0 && len(ready) > 0 {
				t.Errorf("in phase %d, %d of %d steps can run in an empty store", g.phase, len(ready), len(task))
			}
		}
		r := g.resources
		got = append(got, fmt.Sprintf("%s %v time=%s memory=%s cpus=%d gpus=%s", g.tasks[0][0].Stage, sizes, r.Time, r.Memory, r.CPUs, r.GPUs))
	}
	want := []string{
		"data [111] time=10 memory=2G cpus=0 gpus=",
		"wide [1] time=10 memory=64G cpus=32 gpus=",
		"net [1 1] time=10 memory=2G cpus=0 gpus=1",
		"pair [200 200 40] time=10 memory=2G cpus=0 gpus=",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
