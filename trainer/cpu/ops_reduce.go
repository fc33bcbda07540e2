package cpu

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapeinference"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

func (f *function) ReduceSum(operand compute.Value, axes ...int) (compute.Value, error) {
	return f.reduce(abi.Add, valueOf(operand), axes)
}

func (f *function) ReduceMax(operand compute.Value, axes ...int) (compute.Value, error) {
	return f.reduce(abi.Max, valueOf(operand), axes)
}

// reduce sees x as (outer, reduced, inner), and moves the axes if they are not neighbours. No axes means all of them.
func (f *function) reduce(op abi.Op, x value, axes []int) (compute.Value, error) {
	all := seq.UpTo(x.shape.Rank())
	if len(axes) == 0 {
		axes = all
	}
	shape, err := shapeinference.Reduce(x.shape, axes)
	if err != nil {
		return nil, err
	}
	if shape.Size() == x.size {
		return value{x.node, shape}, nil
	}
	axes = slices.DeleteFunc(slices.Sorted(slices.Values(axes)), func(axis int) bool { return x.dims()[axis] == 1 })
	outer, inner := array.Len(x.dims()[:axes[0]]), array.Len(x.dims()[axes[len(axes)-1]+1:])
	if outer*inner != shape.Size() {
		kept := slices.DeleteFunc(all, func(axis int) bool { return slices.Contains(axes, axis) })
		x, outer, inner = f.permute(x, slices.Concat(kept, axes)...), shape.Size(), 1
	}
	if op == abi.Add && outer == 1 {
		return f.as(f.add(node{kind: columnSum}, shapes.Make(dtypes.Float32, shape.Dimensions...), x), x.dtype), nil
	}
	reduced := x.size / shape.Size()
	return f.routine(shape, func(fr *frame) func(*team) {
		if inner == 1 {
			return reduceRows(fr.lead, op, reduced)
		}
		return reduceColumns(fr, op, reduced, inner)
	}, x), nil
}

func reduceRows(n *node, op abi.Op, length int) func(*team) {
	reduce := total
	if op == abi.Max {
		reduce = highest
	}
	return inParts(n.size, length, func(_ *worker, from, to int) {
		out, in := n.floats(), n.inputs[0].floats()
		for i := from; i < to; i++ {
			out[i] = reduce(in[i*length:][:length])
		}
	})
}

// total adds eight values in float32 for each addition in float64, which it must wait for.
func total(values []float32) float32 {
	var sum float64
	for ; len(values) >= 8; values = values[8:] {
		sum += float64((values[0] + values[1]) + (values[2] + values[3]) + ((values[4] + values[5]) + (values[6] + values[7])))
	}
	for _, v := range values {
		sum += float64(v)
	}
	return float32(sum)
}

// highest takes four values at a time, so that it seldom waits for the maximum so far.
func highest(values []float32) float32 {
	high := values[0]
	for ; len(values) >= 4; values = values[4:] {
		high = max(high, max(max(values[0], values[1]), max(values[2], values[3])))
	}
	for _, v := range values {
		high = max(high, v)
	}
	return high
}

// reduceColumns reduces each of a stack of matrices to a row.
func reduceColumns(fr *frame, op abi.Op, rows, columns int) func(*team) {
	const rowsAtOnce = 64
	n := fr.lead
	return inParts(n.size/columns, rows*columns, func(w *worker, from, to int) {
		for i := from; i < to; i++ {
			out := n.at(i * columns)
			for first := 0; first < rows; first += rowsAtOnce {
				for row := first; row < min(rows, first+rowsAtOnce); row++ {
					w.fold(op, n.inputs[0].at((i*rows+row)*columns))
				}
				if first > 0 {
					w.emit(op, out)
				}
				w.emit(abi.Store, out)
				w.flush(fr.kernels, columns)
			}
		}
	})
}
