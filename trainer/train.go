package trainer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gomlx/compute"

	"github.com/dcid/dcid/trainer/nn"
)

// A run is a training under way.
type run struct {
	*Training
	state
	device    *Device
	stack     *Device // compiles the steps and the validation
	weights   *nn.Weights
	feed      *feed
	steps     map[[2]int]compute.Executable // by the numbers of steps and rows
	validator *applier
	buffers   buffers // the state's vectors; those in state are stale

	nextCheckpoint, nextReport time.Time
}

// reportInterval is how often the loss is fetched, which makes a GPU finish its queue.
const reportInterval = 200 * time.Millisecond

// Train runs the training. On one kind of device, it gives the same bytes for
// any number of threads, and whether or not it was resumed.
func (d *Device) Train(ctx context.Context, t *Training) (*Result, error) {
	if len(t.Rows) < 2 || t.Batch < 2 {
		return nil, fmt.Errorf("training needs batches of at least 2 rows; there are %d rows, in batches of %d", len(t.Rows), t.Batch)
	}
	if t.keepsBest() && len(t.Validation) == 0 {
		return nil, errors.New("early stopping needs validation rows")
	}
	r := &run{Training: t, device: d, feed: &feed{Data: t.Data, device: d}}
	defer r.close()
	if err := r.begin(); err != nil {
		return nil, err
	}
	if err := r.loop(ctx); err != nil {
		return nil, err
	}
	return r.result()
}

// Gradient is the gradient of a training's loss at its first weights, in the order of
// their values, for checking a network against another framework. The rows must fit in one batch.
func (d *Device) Gradient(ctx context.Context, t *Training) ([]float32, error) {
	if t.stepsPerEpoch() > 1 {
		return nil, fmt.Errorf("%d rows do not fit in one batch of %d", len(t.Rows), t.Batch)
	}
	one := *t
	one.Epochs = 1
	r := &run{Training: &one, device: d, feed: &feed{Data: t.Data, device: d}}
	defer r.close()
	if err := r.begin(); err != nil {
		return nil, err
	}
	if err := r.loop(ctx); err != nil {
		return nil, err
	}
	// After one step, Adam's first moment is a fixed share of the gradient.
	gradient := r.Vectors[firstMomentSlot]
	err := r.buffers[firstMomentSlot:].download(gradient)
	for i := range gradient {
		gradient[i] /= 1 - beta1
	}
	return gradient, err
}

func (r *run) begin() (err error) {
	if r.weights, err = r.declare(r.feed, r.random(weightStream, 0)); err != nil {
		return err
	}
	width, err := r.stackWidth(r.device)
	if err != nil {
		return err
	}
	r.state, r.steps = freshState(r.weights, r.Average), map[[2]int]compute.Executable{}
	if r.Resume != nil {
		if err := r.restore(r.Resume); err != nil {
			return err
		}
	}
	if r.Epochs > 1 {
		if err := r.feed.keepOnDevice(r.Rows); err != nil {
			return err
		}
	}
	r.stack = r.device.inStack(width, r.Place)
	r.buffers, err = r.device.upload(r.Vectors...)
	r.planCheckpoint(time.Duration(r.weights.Trained.Size()) * checkpointPerWeight)
	r.report(math.NaN())
	return err
}

func (r *run) close() {
	if r.stack != nil {
		r.stack.Close()
	}
	r.feed.resident.free()
	r.buffers.free()
	for _, step := range r.steps {
		step.Finalize()
	}
	if r.validator != nil {
		r.validator.program.Finalize()
	}
}

func (r *run) loop(ctx context.Context) error {
	from, to, batchAt := r.batches(r.Step, r.burst(r.device))
	if r.device.gpu && from < to {
		// An epoch's last batch needs a program of its own, which the device keeps, as it does an error.
		var compiling sync.WaitGroup
		defer compiling.Wait()
		compiling.Go(func() { _, _ = r.compile(batchAt(to - 1)) })
	}
	for _, b := range r.feed.load(ctx, from, to, batchAt) {
		if b.err != nil {
			return errors.Join(b.err, r.checkpoint())
		}
		if r.outOfPatience() {
			break
		}
		if err := r.step(b); err != nil {
			return err
		}
		// An interrupt waits for the end of the validation, so that checkpoints fall between steps.
		if err := r.afterStep(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) outOfPatience() bool { return r.Patience > 0 && len(r.History)-r.BestEpoch >= r.Patience }

func (r *run) compile(b batch) (compute.Executable, error) {
	return r.stepper(r.device, r.weights).compile(&feed{Data: r.Data, device: r.stack}, len(b.extra)/controls, len(b.rows))
}

func (r *run) step(b loaded) error {
	steps := len(b.extra) / controls
	n := [2]int{steps, len(b.rows)}
	if r.steps[n] == nil {
		program, err := r.compile(b.batch)
		if err != nil {
			return err
		}
		r.steps[n] = program
	}
	inputs := slices.Concat(r.buffers, b.inputs)
	donated := make([]bool, len(inputs))
	for slot := range r.buffers {
		donated[slot] = true
	}
	var err error
	r.buffers, err = r.feed.execute(r.steps[n], len(b.rows)/steps, inputs, donated)
	r.Step += steps
	return err
}

func (r *run) afterStep(ctx context.Context) error {
	now := time.Now()
	if !r.atMark() && now.Before(r.nextReport) {
		return nil
	}
	loss, err := r.meanLoss()
	if err != nil {
		return err
	}
	r.report(loss)
	if r.atMark() {
		r.Marks = append(r.Marks, mark{r.Step, loss})
	}
	if r.Step%r.stepsPerEpoch() == 0 {
		if err := r.endEpoch(ctx, loss); err != nil {
			return err
		}
	}
	if now.After(r.nextCheckpoint) {
		return r.checkpoint()
	}
	return nil
}

func (r *run) report(loss float64) {
	r.nextReport = time.Now().Add(reportInterval)
	if steps := r.stepsPerEpoch(); r.Progress != nil {
		r.Progress(r.Step/steps*len(r.Rows)+r.Step%steps*r.Batch, loss)
	}
}

// meanLoss is the loss of the epoch so far.
func (r *run) meanLoss() (float64, error) {
	if err := r.buffers[lossSlot:].download(r.Vectors[lossSlot]); err != nil {
		return 0, err
	}
	loss := float64(r.Vectors[lossSlot][0]) / float64(r.rowsInEpoch(r.Step))
	return loss, r.checkFinite("loss", loss)
}

func (r *run) checkFinite(what string, loss float64) error {
	if math.IsNaN(loss) || math.IsInf(loss, 0) {
		return fmt.Errorf("the %s became %v in epoch %d: lower `rate`, and check that the images are finite and normalised",
			what, loss, len(r.History)+1)
	}
	return nil
}

func (r *run) endEpoch(ctx context.Context, loss float64) error {
	validation, err := r.validate(ctx)
	if err != nil {
		return err
	}
	r.History = append(r.History, Epoch{Loss: loss, Validation: validation, Rate: r.rateAt(r.Step - 1)})
	if r.keepsBest() && (r.BestEpoch == 0 || validation < r.History[r.BestEpoch-1].Validation) {
		r.BestEpoch = len(r.History)
		r.Best = [2][]float32{make([]float32, r.weights.Trained.Size()), make([]float32, r.weights.Running.Size())}
		if err := r.current().download(r.Best[:]...); err != nil {
			return err
		}
	}
	zero, err := r.device.upload([]float32{0})
	if err != nil {
		return err
	}
	r.buffers[lossSlot : lossSlot+1].free()
	r.buffers[lossSlot] = zero[0]
	return nil
}

// current is the two vectors of weights that the training would end with now.
func (r *run) current() buffers {
	if r.Average {
		return r.buffers[averageTrainedSlot:]
	}
	return r.buffers[:firstMomentSlot]
}

func (r *run) validate(ctx context.Context) (loss float64, err error) {
	if len(r.Validation) == 0 {
		return math.NaN(), nil
	}
	if r.validator == nil {
		validator, err := r.stack.newApplier(r.weights, r.Data, min(len(r.Validation), r.Batch), r.Loss)
		if err != nil {
			return 0, err
		}
		r.validator = validator
	}
	err = r.validator.run(ctx, r.current(), r.Validation, func(losses []float32) error {
		for _, l := range losses {
			loss += float64(l) / float64(len(r.Validation))
		}
		return nil
	})
	return loss, errors.Join(err, r.checkFinite("validation loss", loss))
}

func (r *run) result() (*Result, error) {
	result := &Result{Weights: *r.weights, History: r.History, Curve: r.curve(), Kept: len(r.History)}
	w := &result.Weights
	if r.keepsBest() {
		result.Kept, w.Trained.Values, w.Running.Values = r.BestEpoch, r.Best[0], r.Best[1]
		return result, nil
	}
	return result, r.current().download(w.Trained.Values, w.Running.Values)
}
