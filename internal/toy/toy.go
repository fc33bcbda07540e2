// Package toy has kinds of stage that do next to nothing, in every way that the
// engine allows. Tests of the engine run them.
package toy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

// File is the one file of each toy artifact.
const File = "out.txt"

// Kinds lists the toy kinds.
var Kinds = []pipeline.Kind{
	kind("text", "Writes its value.", &text{}, "text"),
	kind("sheet", "Loads a file of name=value lines.", &sheet{}, "sheet"),
	kind("pick", "Takes one value of a sheet.", &pick{}, "text"),
	kind("shout", "Puts each file of a pattern in capitals, as an item.", &shout{}, "text"),
	kind("join", "Joins texts.", &join{}, "text"),
	kind("trace", "Shows what a join refers to.", &trace{}, "text"),
	{Name: "grind", Version: 1, Help: "Hashes a text over and over, with checkpoints.", Settings: &grind{}, Makes: []string{"text"}, Exports: []string{File}, Heavy: true},
}

func kind(name, help string, settings pipeline.Stage, makes string) pipeline.Kind {
	return pipeline.Kind{Name: name, Version: 1, Help: help, Settings: settings, Makes: []string{makes}, Exports: []string{File}}
}

// Text is the content of a toy artifact, or the error in reading it. See [pipeline.Artifact.Path] for parts.
func Text(a *pipeline.Artifact, parts ...string) string {
	data, err := os.ReadFile(a.Path(File, parts...))
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func write(job *pipeline.Job, text string) error {
	return os.WriteFile(job.Path(File), []byte(text), 0o666)
}

type text struct {
	Value string `yaml:"value" help:"the text; \"fail\" and \"panic\" do so"`
	Times int    `yaml:"times" default:"1" min:"1" max:"1000000" help:"how often to repeat it"`
	Case  string `yaml:"case" default:"same" enum:"same,upper" help:"the letters' case"`
}

func (s *text) Run(_ context.Context, job *pipeline.Job) error {
	switch s.Value {
	case "fail":
		return errors.Join(write(job, "half"), errors.New("it was told to fail"))
	case "panic":
		panic("it was told to panic")
	}
	value := strings.Repeat(s.Value, s.Times)
	if s.Case == "upper" {
		value = strings.ToUpper(value)
	}
	job.Summarize("length", len(value), "half", float64(len(value))/2)
	return write(job, value)
}

// sheetNames is what later checks know of a sheet.
type sheetNames []string

type sheet struct {
	Path pipeline.File `yaml:"path" help:"the file"`

	content string
}

func entries(content string) (names []string, values map[string]string) {
	values = map[string]string{}
	for line := range strings.FieldsSeq(content) {
		name, value, _ := strings.Cut(line, "=")
		names, values[name] = append(names, name), value
	}
	return names, values
}

func (s *sheet) Check(c *pipeline.Check) error {
	data, err := os.ReadFile(s.Path.Path)
	s.content = string(data)
	names, _ := entries(s.content)
	pipeline.Describe(c, sheetNames(names))
	return err
}

func (s *sheet) Run(_ context.Context, job *pipeline.Job) error {
	_, values := entries(s.content)
	for name, value := range values {
		job.SetPart("column/"+name, store.Sum([]byte(value)))
		if value == "" {
			job.Warnf("%s is empty", name)
		}
	}
	return write(job, s.content)
}

type pick struct {
	Data   pipeline.Input `yaml:"data" accepts:"sheet" help:"the sheet"`
	Column string         `yaml:"column" help:"the name"`
}

func (s *pick) Check(*pipeline.Check) error {
	known := pipeline.Described[sheetNames](&s.Data)
	for _, name := range known {
		if name == s.Column {
			s.Data.Reads("column/" + name)
			return nil
		}
	}
	return pipeline.Unknown("column", "column", s.Column, known)
}

func (s *pick) Run(_ context.Context, job *pipeline.Job) error {
	_, values := entries(Text(s.Data.Artifact(), "column/"+s.Column))
	return write(job, values[s.Column])
}

type shout struct {
	Files pipeline.Pattern `yaml:"files" help:"the files"`
}

func (s *shout) Run(ctx context.Context, job *pipeline.Job) error {
	lines := make([]string, len(s.Files.Matches))
	err := job.ForEach(ctx, len(lines), func(i int) error {
		match := s.Files.Matches[i]
		item, err := job.Item(match.Digest.String(), func(w io.Writer) error {
			job.Note("read "+strings.Join(match.Values, " "), "")
			data, err := os.ReadFile(match.Path)
			if err == nil {
				_, err = w.Write(bytes.ToUpper(data))
			}
			return err
		})
		if err != nil {
			return err
		}
		data, err := os.ReadFile(item.Path)
		lines[i] = fmt.Sprintf("%v %s", match.Values, data)
		return err
	})
	if err != nil {
		return err
	}
	return write(job, strings.Join(lines, ";"))
}

type join struct {
	Parts pipeline.Inputs `yaml:"parts" accepts:"text" help:"the texts"`
	Aside pipeline.Input  `yaml:"aside" accepts:"text" optional:"true" refer:"true" help:"a text to refer to"`
}

func (s *join) Run(_ context.Context, job *pipeline.Job) error {
	var texts []string
	for _, in := range s.Parts {
		var label strings.Builder
		label.WriteString(in.Label)
		for _, over := range in.Over {
			fmt.Fprintf(&label, "%s%v", over.Axis, over.Value)
		}
		texts = append(texts, label.String()+"("+Text(in.Artifact())+")")
	}
	return write(job, strings.Join(texts, " "))
}

type trace struct {
	Join pipeline.Input `yaml:"join" accepts:"text" help:"a join"`
}

func (s *trace) Run(_ context.Context, job *pipeline.Job) error {
	if aside := s.Join.Artifact().Ref("aside"); aside != nil {
		return write(job, Text(aside))
	}
	return write(job, "no aside")
}

type grind struct {
	Data   pipeline.Input `yaml:"data" accepts:"text" help:"the text"`
	Rounds uint64         `yaml:"rounds" default:"3" help:"how often to hash"`
	Rate   float64        `yaml:"rate" default:"0.001" above:"0" help:"a number to mix in"`
	Pause  int            `yaml:"pause" default:"0" key:"false" help:"milliseconds to rest in each round"`
	Gate   string         `yaml:"gate" optional:"true" key:"false" help:"the path of a file to wait for, after the first checkpoint"`
}

func (s *grind) Run(ctx context.Context, job *pipeline.Job) error {
	round, state := uint64(0), store.NewHash().Add(Text(s.Data.Artifact()), fmt.Sprint(s.Rate)).Digest()
	if saved := job.Checkpoint(); saved != nil {
		round, state = binary.LittleEndian.Uint64(saved[len(state):]), store.Digest(saved)
		job.Note("resumed", fmt.Sprint(round))
	}
	for round < s.Rounds {
		round, state = round+1, store.Sum(state[:])
		err := job.SaveCheckpoint(func(w io.Writer) error {
			_, err := w.Write(binary.LittleEndian.AppendUint64(state[:], round))
			return err
		})
		if err != nil {
			return err
		}
		if err := s.rest(ctx); err != nil {
			return err
		}
	}
	return write(job, state.String())
}

func (s *grind) rest(ctx context.Context) error {
	time.Sleep(time.Duration(s.Pause) * time.Millisecond)
	for s.Gate != "" && ctx.Err() == nil {
		if _, err := os.Stat(s.Gate); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return ctx.Err()
}
