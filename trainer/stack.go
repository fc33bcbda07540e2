package trainer

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
)

// A GPU takes longer to launch a small network's kernels than to run them. So trainings with
// the same program run in a stack: one execution, in which each kernel serves them all.
//
// A training keeps its own loop, state and checkpoints, and meets the others only in Execute. The order of
// a kernel's sums may depend on the stack's width and on the place in it. So both follow from the training
// alone, and empty places are filled with copies: it gives the same bytes whoever else is there.

const (
	// gpuStack is the most networks in a stack on a GPU.
	gpuStack = 8
	// stackValues bounds a stack's inputs, layer outputs and state, so that copies in empty places cost little.
	stackValues = 1 << 25
	// stackVariable sets another most, for any XLA backend.
	stackVariable = "DCID_STACK"
)

// widestStack is the most networks in a stack on an XLA device.
func widestStack(gpu bool) (int, error) {
	text := os.Getenv(stackVariable)
	switch width, err := strconv.Atoi(text); {
	case text == "" && gpu:
		return gpuStack, nil
	case text == "":
		return 1, nil
	case err != nil || width < 1:
		return 0, fmt.Errorf("%s is %q, and must be a number of networks, from 1", stackVariable, text)
	default:
		return width, nil
	}
}

// stackWidth is 1 for a training that runs by itself.
func (t *Training) stackWidth(d *Device) (int, error) {
	if d.widest <= 1 {
		return 1, nil
	}
	values := 0
	w, err := nn.Declare(nil, func(s nn.Scope) {
		x, targets := (&feed{Data: t.Data}).parameters(s.Graph(), t.fullBatch())
		t.Loss(s, x, targets)
		values = x.Shape().Size()
		for _, node := range s.Graph().Nodes() {
			if node.Type() == graph.NodeTypeConvGeneral || node.Type() == graph.NodeTypeDotGeneral {
				values += node.Shape().Size()
			}
		}
	})
	if err != nil {
		return 0, err
	}
	const vectors = 4 // the weights, their gradient and its moments
	return min(max(1, stackValues/(values+vectors*w.Trained.Size())), d.widest), nil
}

// inStack is the device, for a training whose programs run in stacks of a width. Close it when the training ends.
func (d *Device) inStack(width int, place uint) *Device {
	own := *d
	own.width, own.place, own.release = width, int(place%uint(width)), func() {}
	if width > 1 {
		d.card.stacks.addTrainings(1)
		own.release = func() { d.card.stacks.addTrainings(-1) }
	}
	return &own
}

// A stackedProgram is compiled for a whole stack.
type stackedProgram struct {
	compute.Executable
	width int
}

// A seat is one network's view of such a program.
type seat struct {
	stackedProgram
	place int
	queue *stackQueue
}

// A turn is one network's part in an execution.
type turn struct {
	seat
	device          compute.DeviceNum
	inputs, outputs buffers
	done            chan error
}

// Execute returns once a stack has run with these inputs in it.
func (s seat) Execute(inputs []compute.Buffer, donated []bool, device compute.DeviceNum) ([]compute.Buffer, error) {
	t := &turn{seat: s, device: device, inputs: inputs, done: make(chan error, 1)}
	defer s.queue.add(t).Stop()
	err := <-t.done
	for i, given := range donated {
		if given {
			t.inputs[i : i+1].free()
		}
	}
	return t.outputs, err
}

// run gives turns of different places their outputs.
//
// Some kernels compute groups as one product with blocks of zeros, through which a NaN or an
// infinity would reach the other networks. So if any output is not finite, each runs again without the others.
func (p stackedProgram) run(turns []*turn) error {
	var inputs buffers
	seated := slices.Repeat(turns[:1], p.width)
	for _, t := range turns {
		seated[t.place] = t
	}
	for i := range turns[0].inputs {
		for _, t := range seated {
			inputs = append(inputs, t.inputs[i])
		}
	}
	outputs, err := p.Execute(inputs, nil, turns[0].device)
	if err != nil {
		return err
	}
	last, sum := len(outputs)-1, []float32{0}
	if len(turns) > 1 {
		err = buffers(outputs[last:]).download(sum)
	}
	if finite := math.Abs(float64(sum[0])) <= math.MaxFloat32; err != nil || !finite {
		buffers(outputs).free()
		for i := 0; i < len(turns) && err == nil; i++ {
			err = p.run(turns[i : i+1])
		}
		return err
	}
	for i, output := range outputs {
		if t := seated[i%p.width]; i < last && t.place == i%p.width {
			t.outputs = append(t.outputs, output)
		} else {
			buffers{output}.free()
		}
	}
	return nil
}

// A stackQueue gathers the turns on one card. A stack starts when it is full, when no training is left
// that could join it, or when a turn has waited as long as the program takes to run.
type stackQueue struct {
	mu        sync.Mutex
	trainings int
	waiting   []*turn
	took      map[stackedProgram]time.Duration // the last execution
	// longerWait is added to that time.
	longerWait time.Duration
}

// shortestWait is about what a training takes from one execution to the next.
const shortestWait = time.Millisecond

func (q *stackQueue) addTrainings(n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.trainings += n
	q.startIfAllWait()
}

// add returns the timer that ends the turn's wait.
func (q *stackQueue) add(t *turn) *time.Timer {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting = append(q.waiting, t); len(q.next(t.stackedProgram)) == t.width {
		q.start(t.stackedProgram)
	}
	q.startIfAllWait()
	return time.AfterFunc(max(shortestWait, q.took[t.stackedProgram])+q.longerWait, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		for slices.Contains(q.waiting, t) {
			q.start(t.stackedProgram)
		}
	})
}

// next is the turn that has waited longest for each place in a program's stack.
func (q *stackQueue) next(p stackedProgram) (turns []*turn) {
	taken := make([]bool, p.width)
	for _, t := range q.waiting {
		if t.stackedProgram == p && !taken[t.place] {
			turns, taken[t.place] = append(turns, t), true
		}
	}
	return turns
}

func (q *stackQueue) startIfAllWait() {
	for all := len(q.waiting) >= q.trainings; all && len(q.waiting) > 0; {
		q.start(q.waiting[0].stackedProgram)
	}
}

func (q *stackQueue) start(p stackedProgram) {
	turns := q.next(p)
	q.waiting = slices.DeleteFunc(q.waiting, func(t *turn) bool { return slices.Contains(turns, t) })
	go func() {
		begun := time.Now()
		err := p.run(turns)
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.took == nil {
			q.took = map[stackedProgram]time.Duration{}
		}
		q.took[p] = time.Since(begun)
		for _, t := range turns {
			t.done <- err
		}
	}()
}
