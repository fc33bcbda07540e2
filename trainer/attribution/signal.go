// Package attribution shows where in an image a network reads a value: by plain and
// integrated gradients, and by Grad-CAM.
package attribution

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/seq"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/trainer"
)

// A Signal is a number for each image of a set: a sum of linear readouts of networks.
type Signal struct {
	Device   *trainer.Device
	Images   images.Set
	Readouts []Readout
	// Weights has those of each readout's layer.
	Weights [][]float32
	// Progress, if set, is told how many more gradients have been taken.
	Progress func(gradients int)
}

// Parts takes a map that belongs to one row, with a value for each pixel.
type Parts func(row int, pixels []float32) error

// Gradients gives use each row's plain gradient, with a value for each pixel:
// the gradient itself if there is one channel, and else its norm over the channels.
func (z *Signal) Gradients(ctx context.Context, rows []int, use Parts) error {
	shape := z.Images.Shape()
	channels := shape[len(shape)-1]
	for chunk := range slices.Chunk(rows, images.Holdable(z.Images)) {
		gradients, err := z.gradients(ctx, images.Take(z.Images, chunk))
		if err != nil {
			return err
		}
		for i, row := range chunk {
			pixels := gradients.Image(i)
			if channels > 1 {
				pixels = nil
				for g := range slices.Chunk(gradients.Image(i), channels) {
					pixels = append(pixels, float32(math.Sqrt(dot(g, g))))
				}
			}
			if err := use(row, pixels); err != nil {
				return err
			}
		}
	}
	return nil
}

// MeanMagnitude gives use each row's part of the mean, over the rows, of the size of what Gradients gives each pixel.
func (z *Signal) MeanMagnitude(ctx context.Context, rows []int, use Parts) error {
	return z.Gradients(ctx, rows, func(row int, pixels []float32) error {
		for i, v := range pixels {
			pixels[i] = max(v, -v) / float32(len(rows))
		}
		return use(row, pixels)
	})
}

// Attribute splits the difference between a row's signal and the mean signal of
// the references among the pixels. It integrates the gradient along so many
// straight paths from the references, which gives the expected gradients of
// Erion and others, "Improving performance of deep learning models with
// axiomatic attribution priors and expected gradients".
func (z *Signal) Attribute(ctx context.Context, row int, references []int, paths int) (pixels []float32, err error) {
	probes := probesOf([]int{row}, references, paths, AttributePoints)
	for k := range probes {
		probes[k].weight = 1 / float64(len(probes))
	}
	err = z.integrate(ctx, probes, func(_ int, sums []float32) error {
		pixels = sums
		return nil
	})
	return pixels, err
}

// VarianceShares splits the signal's variance over the rows among the pixels, in
// shares that sum to about 1. Each is the covariance of the signal with what
// Attribute gives the pixel. All are 0 if the signal is constant. It gives use each
// row's part of the shares, if there are as many paths as rows.
func (z *Signal) VarianceShares(ctx context.Context, rows []int, paths int, use Parts) error {
	values, err := z.values(ctx, rows)
	if err != nil {
		return err
	}
	probes, squares := probesOf(rows, rows, paths, SharePoints), math.SmallestNonzeroFloat64
	for _, p := range probes {
		change := values[p.to] - values[p.from]
		squares += change * change
	}
	for k, p := range probes {
		probes[k].weight = (values[p.to] - values[p.from]) / squares
	}
	slices.SortStableFunc(probes, func(a, b probe) int { return cmp.Compare(a.to, b.to) })
	return z.integrate(ctx, probes, use)
}

// A probe is a point on the straight path from one row's image to another's.
type probe struct {
	from, to      int
	along, weight float64
}

// The gradients that are taken along one path. A network's gradient varies
// sharply along it, and one row's map has fewer paths to average over.
const (
	AttributePoints = 32
	SharePoints     = 8
)

// probesOf spreads paths evenly over the rows and the references, and points evenly
// over each. No two paths have their points at the same places.
func probesOf(rows, references []int, paths, points int) (probes []probe) {
	for k, turn := range rand.New(rand.NewPCG(0, 0)).Perm(paths) {
		_, share := math.Modf(float64(k+1) * math.Phi)
		from, to, start := references[int(share*float64(len(references)))], rows[turn%len(rows)], (float64(k)+0.5)/float64(paths)
		for i := range points {
			probes = append(probes, probe{from: from, to: to, along: (start + float64(i)) / float64(points)})
		}
	}
	return probes
}

// integrate gives use the weighted sum of each probe's gradient times its path, by
// pixel, for each run of probes that lead to one row.
func (z *Signal) integrate(ctx context.Context, probes []probe, use Parts) error {
	shape := z.Images.Shape()
	channels := shape[len(shape)-1]
	row, sums := probes[0].to, make([]float32, array.Len(shape)/channels)
	for chunk := range slices.Chunk(probes, images.Holdable(z.Images)) {
		points, spans, err := z.locate(chunk)
		if err != nil {
			return err
		}
		gradients, err := z.gradients(ctx, points)
		if err != nil {
			return err
		}
		for k, p := range chunk {
			if p.to != row {
				if err := use(row, sums); err != nil {
					return err
				}
				row, sums = p.to, make([]float32, len(sums))
			}
			path := spans.Image(k)
			for i, g := range gradients.Image(k) {
				sums[i/channels] += float32(p.weight) * g * path[i]
			}
		}
	}
	return use(row, sums)
}

// locate gives each probe's image, and its path's end less its start.
func (z *Signal) locate(probes []probe) (points, spans *images.Floats, err error) {
	points, spans = &images.Floats{Dims: z.Images.Shape()}, &images.Floats{Dims: z.Images.Shape()}
	for _, p := range probes {
		ends, err := images.Load(z.Images, []int{p.from, p.to})
		if err != nil {
			return nil, nil, err
		}
		point, path := ends.Image(0), ends.Image(1)
		for i := range point {
			path[i] -= point[i]
			point[i] += float32(p.along) * path[i]
		}
		points.Values, spans.Values = append(points.Values, point...), append(spans.Values, path...)
	}
	return points, spans, nil
}

// gradients is the signal's gradient at each image of a set.
func (z *Signal) gradients(ctx context.Context, set images.Set) (*images.Floats, error) {
	sum := &images.Floats{Dims: set.Shape(), Values: make([]float32, set.Len()*array.Len(set.Shape()))}
	for i, readout := range z.Readouts {
		data, rest := trainer.Data{Images: set}.With(slices.Repeat(z.Weights[i], set.Len())), sum.Values
		err := readout.inputGradients(ctx, z.Device, data, seq.UpTo(set.Len()), func(gradients []float32) error {
			for k, g := range gradients {
				rest[k] += g
			}
			rest = rest[len(gradients):]
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if z.Progress != nil {
		z.Progress(set.Len())
	}
	return sum, nil
}

// values is the signal by row.
func (z *Signal) values(ctx context.Context, rows []int) (map[int]float64, error) {
	values := map[int]float64{}
	for i, readout := range z.Readouts {
		rest := rows
		err := z.Device.Extract(ctx, readout.Network, readout.Tap, z.Images, rows, func(layers []float32) error {
			for layer := range slices.Chunk(layers, len(z.Weights[i])) {
				values[rest[0]] += dot(layer, z.Weights[i])
				rest = rest[1:]
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}
