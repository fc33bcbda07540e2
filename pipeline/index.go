package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dcid/dcid/pipeline/store"
)

// An Index says where in the store a run's results are, so that they can be
// opened without its manifest or its source files.
type Index struct {
	Store  string                `json:"store"`
	Stages map[string]StageIndex `json:"stages"`
}

// A StageIndex is an [Output] as it is written down.
type StageIndex struct {
	Kind  string      `json:"kind"`
	Axes  []string    `json:"axes,omitempty"`
	Cells []CellIndex `json:"cells"`
}

// A CellIndex is a [Cell] as it is written down. It has a value for each of its stage's axes.
type CellIndex struct {
	Values []json.RawMessage `json:"values,omitempty"`
	Key    store.Key         `json:"key"`
}

// Index lists the stages that have a result.
func (p *Plan) Index() Index {
	index := Index{Store: p.Engine.Store.Dir(), Stages: map[string]StageIndex{}}
	for _, output := range p.Outputs() {
		stage := StageIndex{Kind: output.Kind.Name, Axes: output.Axes}
		for _, cell := range output.Cells {
			written := CellIndex{Key: cell.Artifact.step.Key}
			for _, v := range cell.Values {
				written.Values = append(written.Values, encodeAxisValue(v.Value))
			}
			stage.Cells = append(stage.Cells, written)
		}
		if len(stage.Cells) > 0 {
			index.Stages[output.Stage] = stage
		}
	}
	return index
}

// encodeAxisValue keeps a whole float64 apart from an int64, and writes one that JSON lacks as text.
func encodeAxisValue(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		return encodeAxisValue(fmt.Sprint(value))
	}
	_, isReal := value.(float64)
	if _, isWhole := decodeAxisValue(text).(int64); isReal && isWhole {
		return append(text, ".0"...)
	}
	return text
}

func decodeAxisValue(text json.RawMessage) (value any) {
	var whole int64
	if json.Unmarshal(text, &whole) == nil {
		return whole
	}
	_ = json.Unmarshal(text, &value) // A RawMessage is valid JSON.
	return value
}

// ErrGone means that the store no longer has a result that an [Index] lists.
var ErrGone = errors.New("the store no longer has it; run the study again")

// Reopen gives a stage of an earlier run from the engine's store. Its artifacts can be read
// and exported, but nothing that a kind's Check would have described is known.
func (e *Engine) Reopen(name string, stage StageIndex) (Output, error) {
	kind, err := FindKind(e.Kinds, stage.Kind)
	if err != nil {
		return Output{}, err
	}
	output := Output{Stage: name, Kind: kind, Axes: stage.Axes}
	plan := &Plan{Engine: e, byRecipe: map[store.Key]*Step{}}
	for _, cell := range stage.Cells {
		step, err := plan.reopen(cell.Key)
		if err != nil {
			return output, fmt.Errorf("%s: %w", name, err)
		}
		if len(cell.Values) != len(stage.Axes) {
			return output, fmt.Errorf("%s: a cell has %d values for %d axes", name, len(cell.Values), len(stage.Axes))
		}
		reopened := Cell{Artifact: step.Artifact()}
		for i, axis := range stage.Axes {
			reopened.Values = append(reopened.Values, AxisValue{axis, decodeAxisValue(cell.Values[i])})
		}
		output.Cells = append(output.Cells, reopened)
	}
	return output, nil
}

// reopen makes a finished step from its record, with the steps that it refers to. Here a step's key stands for its recipe.
func (p *Plan) reopen(key store.Key) (*Step, error) {
	if step := p.byRecipe[key]; step != nil {
		return step, nil
	}
	record, err := p.Engine.Store.Lookup(key)
	if errors.Is(err, store.ErrAbsent) {
		return nil, ErrGone
	} else if err != nil {
		return nil, err
	}
	kind, err := FindKind(p.Engine.Kinds, record.Kind)
	if err != nil {
		return nil, err
	}
	step := &Step{Kind: kind, Key: key, plan: p, stage: kind.Settings}
	step.finish(Cached, record)
	p.byRecipe[key] = step
	for _, in := range record.Inputs {
		if in.Refer {
			from, err := p.reopen(in.Key)
			if err != nil {
				return nil, err
			}
			step.edges = append(step.edges, edge{&Setting{Name: in.Edge, refer: true}, &Input{from: from}})
		}
	}
	return step, nil
}
