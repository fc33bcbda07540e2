package trainer

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"time"

	"github.com/dcid/dcid/trainer/nn"
)

// A state is all that a training has done so far.
type state struct {
	Step    int
	Vectors [][]float32
	History []Epoch
	Marks   []mark
	// If the best is kept: the epoch of the lowest validation loss, from 1, and its weights.
	BestEpoch int
	Best      [2][]float32
}

func freshState(w *nn.Weights, average bool) (s state) {
	for _, size := range stateSizes(w, average) {
		s.Vectors = append(s.Vectors, make([]float32, size))
	}
	s.Vectors[trainedSlot], s.Vectors[runningSlot] = w.Trained.Values, w.Running.Values
	return s
}

func (s *state) restore(checkpoint []byte) error {
	*s = state{}
	if err := gob.NewDecoder(bytes.NewReader(checkpoint)).Decode(s); err != nil {
		return fmt.Errorf("reading the checkpoint: %w", err)
	}
	return nil
}

// planCheckpoint sets the time of the next checkpoint, given how long one takes,
// so that they are at least five seconds apart and cost half a per cent of the time.
func (r *run) planCheckpoint(takes time.Duration) {
	r.nextCheckpoint = time.Now().Add(max(5*time.Second, 200*takes))
}

// checkpointPerWeight is about what saving a weight and its two moments takes.
const checkpointPerWeight = 40 * time.Nanosecond

func (r *run) checkpoint() error {
	if r.Save == nil {
		return nil
	}
	begun := time.Now()
	if err := r.buffers.download(r.Vectors...); err != nil {
		return err
	}
	if err := r.Save(func(w io.Writer) error { return gob.NewEncoder(w).Encode(&r.state) }); err != nil {
		return fmt.Errorf("saving a checkpoint: %w", err)
	}
	r.planCheckpoint(time.Since(begun))
	return nil
}
