package onnx

import (
	"errors"
	"os"

	"github.com/edsrzf/mmap-go"
	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// The fields of onnx.proto that lead to the weights: ModelProto.graph, GraphProto.initializer and TensorProto.raw_data.
var weightsPath = []protowire.Number{7, 5, 9}

// leastSkipped is the fewest bytes of a tensor that are left in the file.
const leastSkipped = 1 << 12

var errNotONNX = errors.New("it is not an ONNX model, or is cut short; from PyTorch, save one with torch.onnx.export")

// A section is some bytes of the model's own file.
type section struct{ offset, length int64 }

// skim reads the model without the bytes of its large tensors, which planning a study does not need.
func (f *File) skim() error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() == 0 {
		return errNotONNX
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = data.Unmap() }() // It was only read.
	var s skimmer
	rest, ok := s.message(data, 0, weightsPath)
	if !ok || proto.Unmarshal(rest, f.model) != nil || len(f.model.GetGraph().GetOutput()) == 0 {
		return errNotONNX
	}
	f.skipped = map[*protos.TensorProto]section{}
	for i, t := range f.model.Graph.Initializer {
		if s.sections[i].length > 0 && !isExternal(t) {
			f.skipped[t] = s.sections[i]
		}
	}
	return nil
}

// A skimmer has a section for each initializer that it has met, which is empty unless it was skipped.
type skimmer struct{ sections []section }

// message copies one that starts at the offset in the file, without the large fields at the end of the path.
func (s *skimmer) message(data []byte, offset int, path []protowire.Number) (kept []byte, ok bool) {
	if len(path) == 1 {
		s.sections = append(s.sections, section{})
	}
	for at := 0; at < len(data); {
		number, kind, length := protowire.ConsumeField(data[at:])
		if length < 0 {
			return nil, false
		}
		field := data[at : at+length]
		if at += length; number != path[0] || kind != protowire.BytesType || len(path) == 1 && length < leastSkipped {
			kept = append(kept, field...)
			continue
		}
		_, _, tag := protowire.ConsumeTag(field)
		content, _ := protowire.ConsumeBytes(field[tag:])
		start := offset + at - len(content)
		if len(path) == 1 {
			s.sections[len(s.sections)-1] = section{int64(start), int64(len(content))}
			continue
		}
		if content, ok = s.message(content, start, path[1:]); !ok {
			return nil, false
		}
		kept = protowire.AppendBytes(append(kept, field[:tag]...), content)
	}
	return kept, true
}
