// Package onnx imports networks from ONNX files, through onnx-gomlx, and exports ours.
package onnx

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gomlx/compute-onnx/support/protos"

	"github.com/dcid/dcid/internal/hugepage"
	"github.com/dcid/dcid/io/array"
)

// oldestOpset is the first whose operators broadcast as NumPy does.
const oldestOpset = 7

// A File is an ONNX model as it was read. Its weights are read when it is imported.
type File struct {
	model *protos.ModelProto
	path  string
	// skipped has the large tensors whose bytes are in the file itself.
	skipped map[*protos.TensorProto]section
	input   *protos.ValueInfoProto
}

// Read reads a model that takes one batch of float32 images.
func Read(path string) (*File, error) {
	f := &File{model: &protos.ModelProto{}, path: path}
	if err := f.skim(); err != nil {
		return nil, err
	}
	for _, set := range f.model.OpsetImport {
		if isStandard(set.Domain) && set.Version < oldestOpset {
			return nil, fmt.Errorf("it has opset %d, and dcid reads %d and later; export it again", set.Version, oldestOpset)
		}
	}
	// Old models list their weights among the inputs.
	inputs := slices.DeleteFunc(f.model.Graph.Input, func(in *protos.ValueInfoProto) bool {
		return slices.ContainsFunc(f.model.Graph.Initializer, func(t *protos.TensorProto) bool { return t.Name == in.Name })
	})
	if len(inputs) != 1 {
		return nil, fmt.Errorf("it has %d inputs, and must have one, the images; export only the part that reads them", len(inputs))
	}
	f.input = inputs[0]
	tensor := f.input.GetType().GetTensorType()
	if kind := protos.TensorProto_DataType(tensor.GetElemType()); kind != protos.TensorProto_FLOAT {
		return nil, fmt.Errorf("its input is of type %s; export it in float32", kind)
	}
	if rank := len(tensor.GetShape().GetDim()); rank != 4 && rank != 5 {
		return nil, fmt.Errorf("its input has %d axes, and must have the batch, the channels, and two or three of space", rank)
	}
	return f, nil
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

// inputDims has 0 for an axis that the file leaves open.
func (f *File) inputDims() (dims []int) {
	for _, dim := range f.input.Type.GetTensorType().Shape.Dim {
		dims = append(dims, max(0, int(dim.GetDimValue())))
	}
	return dims
}

// channelsLast is true for an input as Keras has it.
func (f *File) channelsLast() bool {
	const mostChannels = 4
	dims := f.inputDims()
	few := func(dim int) bool { return dim >= 1 && dim <= mostChannels }
	return few(dims[len(dims)-1]) && !few(dims[1])
}

// Shape is one image's spatial axes, then its channels. An axis that the file leaves open is 0.
func (f *File) Shape() []int {
	dims := f.inputDims()
	if f.channelsLast() {
		return dims[1:]
	}
	return append(dims[2:], dims[1])
}

// Property is an entry of the model's metadata, or empty.
func (f *File) Property(key string) string { return lookup(f.model.MetadataProps, key) }

func lookup(entries []*protos.StringStringEntryProto, key string) string {
	for _, entry := range entries {
		if entry.Key == key {
			return entry.Value
		}
	}
	return ""
}

// tensors lists the weights and the constants.
func (f *File) tensors() []*protos.TensorProto {
	all := slices.Clone(f.model.Graph.Initializer)
	for _, node := range f.model.Graph.Node {
		if value := attribute(node, "value").GetT(); value != nil {
			all = append(all, value)
		}
	}
	return all
}

func isExternal(t *protos.TensorProto) bool {
	return t.DataLocation == protos.TensorProto_EXTERNAL || len(t.ExternalData) > 0
}

// ExternalFiles lists the paths of the files that hold the model's weights, all in or below its folder.
func (f *File) ExternalFiles() (paths []string, err error) {
	for _, t := range f.tensors() {
		if !isExternal(t) {
			continue
		}
		err := f.withExternal(t, func(*io.SectionReader) error { return nil })
		if err != nil {
			return nil, err
		}
		if path := filepath.Join(filepath.Dir(f.path), lookup(t.ExternalData, "location")); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// withExternal finds a tensor's bytes. Neither a path nor a link may lead out of the model's folder.
func (f *File) withExternal(t *protos.TensorProto, use func(*io.SectionReader) error) error {
	location := lookup(t.ExternalData, "location")
	file, err := os.OpenInRoot(filepath.Dir(f.path), location)
	if err != nil {
		return fmt.Errorf("it keeps weights in %q, which must be a file in the model's own folder: %w", location, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	offset, err1 := strconv.ParseInt(cmp.Or(lookup(t.ExternalData, "offset"), "0"), 10, 64)
	length, err2 := strconv.ParseInt(cmp.Or(lookup(t.ExternalData, "length"), fmt.Sprint(info.Size()-offset)), 10, 64)
	if err1 != nil || err2 != nil || offset < 0 || length < 0 || length > info.Size()-offset || !info.Mode().IsRegular() {
		return fmt.Errorf("%q is cut short, or is not this model's: it lacks the weights %q", location, t.Name)
	}
	return use(io.NewSectionReader(file, offset, length))
}

// withBytes finds a tensor's bytes, wherever they are.
func (f *File) withBytes(t *protos.TensorProto, use func(*io.SectionReader) error) error {
	if isExternal(t) {
		return f.withExternal(t, use)
	}
	at, skipped := f.skipped[t]
	if !skipped {
		return use(io.NewSectionReader(bytes.NewReader(t.RawData), 0, int64(len(t.RawData))))
	}
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(io.NewSectionReader(file, at.offset, at.length))
}

// internalize reads the bytes of a tensor that lacks them.
func (f *File) internalize(t *protos.TensorProto) error {
	if _, skipped := f.skipped[t]; !skipped && !isExternal(t) {
		return nil
	}
	return f.withBytes(t, func(r *io.SectionReader) error {
		t.RawData, t.DataLocation, t.ExternalData = make([]byte, r.Size()), protos.TensorProto_DEFAULT, nil
		_, err := io.ReadFull(r, t.RawData)
		return err
	})
}

// floats are the values of a tensor of float32.
func (f *File) floats(t *protos.TensorProto) ([]float32, error) {
	values := t.FloatData
	if len(values) == 0 {
		err := f.withBytes(t, func(r *io.SectionReader) error {
			values = hugepage.Make[float32](int(r.Size() / 4))
			_, err := io.ReadFull(r, array.AsBytes(values))
			array.Decode(values, array.AsBytes(values), array.Float32)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(values) != array.Len(converted[int](t.Dims)) {
		return nil, fmt.Errorf("the weights %q of shape %v have %d values", t.Name, t.Dims, len(values))
	}
	return values, nil
}

func converted[To, From int | int64](numbers []From) []To {
	all := make([]To, len(numbers))
	for i, n := range numbers {
		all[i] = To(n)
	}
	return all
}
