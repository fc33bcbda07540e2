package supervised

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/dcid/dcid/trainer"
)

// A checkpoint has, by their number, the trainings that are finished and the checkpoints of those that have begun.
type checkpoint struct {
	Finished map[int]*trainer.Result
	Begun    map[int][]byte
}

// A crossFit is a plan's trainings under way. It calls the plan's hooks for one at a time.
type crossFit struct {
	*Plan
	mu       sync.Mutex
	state    checkpoint
	images   int // that all have seen
	reported bool
}

// train runs the trainings under the plan's hooks, and beside them one more task that needs no device.
func (p *Plan) train(ctx context.Context, d *trainer.Device, beside func(context.Context) error) ([]*trainer.Result, error) {
	c := &crossFit{Plan: p, state: checkpoint{map[int]*trainer.Result{}, map[int][]byte{}}}
	if p.Resume != nil {
		if err := gob.NewDecoder(bytes.NewReader(p.Resume)).Decode(&c.state); err != nil {
			return nil, fmt.Errorf("reading the checkpoint: %w", err)
		}
	}
	results := make([]*trainer.Result, len(p.Trainings))
	for k, result := range c.state.Finished {
		results[k], c.images = result, c.images+p.Trainings[k].Images()
	}
	room := p.Room
	if room == nil {
		room = func() int { return math.MaxInt }
	}
	return results, d.SideBySide(ctx, len(results)+1, room, func(ctx context.Context, k int, d *trainer.Device) (err error) {
		if k == len(results) {
			return beside(ctx)
		}
		if results[k] == nil {
			results[k], err = c.trainOne(ctx, d, k)
		}
		return err
	})
}

func (c *crossFit) trainOne(ctx context.Context, d *trainer.Device, k int) (*trainer.Result, error) {
	t, seen := *c.Trainings[k], 0
	c.mu.Lock()
	t.Resume = c.state.Begun[k]
	c.mu.Unlock()
	if c.Save != nil {
		t.Save = func(write func(io.Writer) error) error { return c.save(k, write) }
	}
	t.Progress = func(images int, loss float64) {
		c.report(images-seen, loss)
		seen = images
	}
	result, err := d.Train(ctx, &t)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Finished[k] = result
	delete(c.state.Begun, k)
	return result, nil
}

func (c *crossFit) report(more int, loss float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.images += more; c.Progress != nil && (more > 0 || !c.reported) {
		c.Progress(c.images, loss)
	}
	c.reported = true
}

func (c *crossFit) save(k int, write func(io.Writer) error) error {
	var own bytes.Buffer
	if err := write(&own); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Begun[k] = own.Bytes()
	return c.Save(func(w io.Writer) error { return gob.NewEncoder(w).Encode(c.state) })
}
