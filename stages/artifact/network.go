package artifact

import (
	"context"
	"fmt"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/arch"
)

// A network is stored as its description and one vector: the trained weights, then the running statistics.
const (
	networkFile = "network.json"
	weightsFile = "weights.npy"
)

// A Network is a trained network. The step depends on its architecture and its weights alone.
type Network struct{ *pipeline.Input }

// Sort implements [pipeline.Typed].
func (Network) Sort() pipeline.Sort {
	return pipeline.Sort{Accepts: []string{SortNetwork}, Reads: []string{networkFile, weightsFile}}
}

// DescribeNetwork gives the architecture of a [Network], a [NetworkPair] or a
// [Disentangler]. The number of outputs need not be known.
func DescribeNetwork(c *pipeline.Check, spec arch.Spec) { pipeline.Describe(c, spec) }

// CheckImages blames a setting if the network cannot take the images. It returns
// the architecture as far as it is known, and declares the network's parts.
func (n Network) CheckImages(setting string, data Images) (arch.Spec, error) {
	n.Reads(n.Sort().Reads...)
	spec, shape := pipeline.Described[arch.Spec](n.Input), data.Shape()
	if err := data.CheckGrid("data"); err != nil {
		return spec, err
	}
	unknown := slices.Contains(shape, 0) || slices.Contains(spec.Input, 0)
	if err := spec.Takes(shape); err != nil && (!unknown || len(shape) != len(spec.Input)) {
		return spec, pipeline.Errorf(setting, "%w", err)
	}
	// Networks for volumes are mostly trained on z-scores, and those for pictures hardly ever.
	if spec.Imported != nil && spec.Imported.UnitPixels && len(shape) == 3 && bool(pipeline.Described[zScoredUnasked](data.Input)) {
		return spec, pipeline.Errorf(setting, "downsample z-scores these images by default, and the imported network expects pixels; "+
			"give that stage `normalize: none` or `minmax`, or `zscore` if the network was trained on such images")
	}
	return Buildable(spec), nil
}

// Buildable sets each axis of the input that is not known yet to 1, so that the layers can be listed.
func Buildable(spec arch.Spec) arch.Spec {
	spec.Input = slices.Clone(spec.Input)
	for axis, dim := range spec.Input {
		spec.Input[axis] = max(1, dim)
	}
	return spec
}

// A Predictor is the content of a [Network]: the network, with the units of its output.
type Predictor struct {
	arch.Network
	Target Scale `json:"target"`
}

// Write stores an artifact of [SortNetwork].
func (p *Predictor) Write(job *pipeline.Job) error { return p.write(job, "") }

// write puts a prefix before the files' names, in an artifact that has several networks.
func (p *Predictor) write(job *pipeline.Job, prefix string) error {
	if err := job.WriteJSON(prefix+networkFile, p); err != nil {
		return err
	}
	values := p.Weights.Trained.Values
	if len(p.Weights.Running.Values) > 0 {
		values = slices.Concat(values, p.Weights.Running.Values)
	}
	return WriteFloats(job.Path(prefix+weightsFile), []int{len(values)}, values)
}

// ReadFor gives the network, to be run on these images.
func (n Network) ReadFor(ctx context.Context, set images.Set) (*Predictor, error) {
	p, err := n.Read(ctx)
	if err == nil {
		p.Spec = p.Spec.ForImages(set.Type())
	}
	return p, err
}

// Read gives the network as it is stored. To run one that may be imported, use [Network.ReadFor].
func (n Network) Read(ctx context.Context) (*Predictor, error) {
	return readPredictor(ctx, n.Artifact(), "")
}

func readPredictor(ctx context.Context, a *pipeline.Artifact, prefix string) (*Predictor, error) {
	p := &Predictor{}
	if err := a.ReadJSON(prefix+networkFile, p); err != nil {
		return nil, err
	}
	file, err := npy.Open(a.Path(prefix + weightsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stored, err := file.Array("")
	if err != nil {
		return nil, err
	}
	values, err := array.Values[float32](ctx, stored)
	if err != nil {
		return nil, err
	}
	w := &p.Weights
	if want := w.Trained.Size() + w.Running.Size(); len(values) != want {
		return nil, fmt.Errorf("%s has %d values, and the network needs %d", weightsFile, len(values), want)
	}
	w.Trained.Values, w.Running.Values = values[:w.Trained.Size()], values[w.Trained.Size():]
	return p, nil
}
