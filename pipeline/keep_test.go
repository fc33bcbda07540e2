package pipeline_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/internal/toy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/pipeline/store"
)

// firstWord stores a file's first word. Asked to, it reads while the file briefly holds something else.
type firstWord struct {
	Path   pipeline.File `yaml:"path" help:"the file"`
	Meddle bool          `yaml:"meddle" default:"false" help:"whether to change the file and put it back"`
}

func (s *firstWord) Run(_ context.Context, job *pipeline.Job) error {
	text, err := os.ReadFile(s.Path.Path)
	if s.Meddle {
		time.Sleep(20 * time.Millisecond) // a tick of the file system's clock
		defer func(original []byte) { _ = os.WriteFile(s.Path.Path, original, 0o666) }(text)
		text, err = []byte("other"), os.WriteFile(s.Path.Path, []byte("other"), 0o666)
	}
	word, _, _ := strings.Cut(string(text), " ")
	return errors.Join(err, os.WriteFile(job.Path("word"), []byte(word), 0o666))
}

type word struct{ *pipeline.Input }

func (word) Sort() pipeline.Sort { return pipeline.Sort{Accepts: []string{"word"}} }

type follower struct {
	Data word `yaml:"data" help:"the input"`
	N    int  `yaml:"n" help:"a setting"`
}

func (*follower) Run(context.Context, *pipeline.Job) error { return nil }

var wordKinds = []pipeline.Kind{
	{Name: "first", Version: 1, Settings: &firstWord{}, Help: "Reads.", Makes: []string{"word"}},
	{Name: "follow", Version: 1, Settings: &follower{}, Help: "Follows."},
}

func TestASourceThatIsPutBackStillFailsTheStep(t *testing.T) {
	study := pipelinetest.New(t, wordKinds)
	study.Write("a.txt", "right")
	_, err := study.Try("stages: {a: {run: first, path: a.txt, meddle: true}}")
	testenv.WantError(t, err, "changed during the run")
}

func TestCollectionKeepsWhatAWaitingStepMayTurnOutToBe(t *testing.T) {
	study := pipelinetest.New(t, wordKinds)
	study.Write("a.txt", "same before")
	study.Run("stages: {a: {run: first, path: a.txt}, b: {run: follow, data: a, n: 1}, c: {run: follow, data: a, n: 2}}")
	study.Write("a.txt", "same after")
	const renamed = "stages: {x: {run: first, path: a.txt}, y: {run: follow, data: x, n: 1}}"
	plan, err := study.Plan(renamed)
	if err != nil || plan.Survey(t.Context(), plan.Steps) != nil {
		t.Fatal(err)
	}
	var policy store.Policy
	plan.Protect(&policy)
	collection, err := plan.Engine.Store.Collect(t.Context(), policy)
	if ran := study.Run(renamed).Ran; err != nil || len(collection.Removed) != 2 || len(ran) != 1 {
		t.Errorf("the collection was %+v, %v, and then %q ran", collection, err, ran)
	}
}

func TestOnlyNewItemsCountAsStored(t *testing.T) {
	study := pipelinetest.New(t, toy.Kinds)
	stored := 0
	for _, name := range []string{"a.txt", "b.txt"} { // The second has the first's content, and so its item.
		study.Write(name, "scan")
		plan, err := study.Plan(`stages: {a: {run: shout, files: "{id}.txt"}}`)
		if err != nil {
			t.Fatal(err)
		}
		plan.Engine.ItemsStored = func() { stored++ }
		if err := plan.Run(t.Context(), plan.Steps); err != nil || plan.Count(pipeline.Ran) != 1 || stored != 1 {
			t.Errorf("with %s, items were stored %d times (%v)", name, stored, err)
		}
		plan.Close()
	}
}
