// Package attribution shows where in an image a network reads a value: by plain and
// integrated gradients, and by Grad-CAM.
package attribution

import (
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

// Gradients gives use each row's plain gradient, with a value for each pixel:
// the gradient itself if there is one channel, and else its norm over the channels.
func (z *Signal) Gradients(ctx context.Context, rows []int, use func(pixels []float32)) error {
	shape := z.Images.Shape()
	channels := shape[len(shape)-1]
	for chunk := range slices.Chunk(rows, images.Holdable(z.Images)) {
		gradients, err := z.gradients(ctx, images.Take(z.Images, chunk))
		if err != nil {
			return err
		}
		for i := range chunk {
			pixels := gradients.Image(i)
			if channels > 1 {
				pixels = nil
				for g := range slices.Chunk(gradients.Image(i), channels) {
					pixels = append(pixels, float32(math.Sqrt(dot(g, g))))
				}
			}
			use(pixels)
		}
	}
	return nil
}

// MeanMagnitude is the mean over the rows of the size of what Gradients gives each pixel.
func (z *Signal) MeanMagnitude(ctx context.Context, rows []int) ([]float32, error) {
	shape := z.Images.Shape()
	mean := images.NewRunningMean(array.Len(shape[:len(shape)-1]))
	err := z.Gradients(ctx, rows, func(pixels []float32) {
		for i, v := range pixels {
			pixels[i] = max(v, -v)
		}
		mean.Add(pixels)
	})
	return mean.Values(), err
}

// Attribute splits the difference between a row's signal and the mean signal of
// the references among the pixels. It integrates the gradient along so many
// straight paths from the references, which gives the expected gradients of
// Erion and others, "Improving performance of deep learning models with
// axiomatic attribution priors and expected gradients".
func (z *Signal) Attribute(ctx context.Context, row int, references []int, paths int) ([]float32, error) {
	probes := probesOf([]int{row}, references, paths, AttributePoints)
	for k := range probes {
		probes[k].weight = 1 / float64(len(probes))
	}
	return z.integrate(ctx, probes)
}

// VarianceShares splits the signal's variance over the rows among the pixels, in
// shares that sum to about 1. Each is the covariance of the signal with what
// Attribute gives the pixel. All are 0 if the signal is constant.
func (z *Signal) VarianceShares(ctx context.Context, rows []int, paths int) ([]float32, error) {
	values, err := z.values(ctx, rows)
	if err != nil {
		return nil, err
	}
	probes, squares := probesOf(rows, rows, paths, SharePoints), math.SmallestNonzeroFloat64
	for _, p := range probes {
		change := values[p.to] - values[p.from]
		squares += change * change
	}
	for k, p := range probes {
		probes[k].weight = (values[p.to] - values[p.from]) / squares
	}
	return z.integrate(ctx, probes)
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

// integrate is the weighted sum of each probe's gradient times its path, by pixel.
func (z *Signal) integrate(ctx context.Context, probes []probe) ([]float32, error) {
	shape := z.Images.Shape()
	channels := shape[len(shape)-1]
	sums := make([]float32, array.Len(shape)/channels)
	for chunk := range slices.Chunk(probes, images.Holdable(z.Images)) {
		points, spans := &images.Floats{Dims: shape}, &images.Floats{Dims: shape}
		for _, p := range chunk {
			ends, err := images.Load(z.Images, []int{p.from, p.to})
			if err != nil {
				return nil, err
			}
			point, path := ends.Image(0), ends.Image(1)
			for i := range point {
				path[i] -= point[i]
				point[i] += float32(p.along) * path[i]
			}
			points.Values, spans.Values = append(points.Values, point...), append(spans.Values, path...)
		}
		gradients, err := z.gradients(ctx, points)
		if err != nil {
			return nil, err
		}
		for k, p := range chunk {
			path := spans.Image(k)
			for i, g := range gradients.Image(k) {
				sums[i/channels] += float32(p.weight) * g * path[i]
			}
		}
	}
	return sums, nil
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
