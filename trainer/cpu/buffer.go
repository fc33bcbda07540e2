package cpu

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"github.com/dcid/dcid/internal/hugepage"
	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

const (
	cacheLine = 64
	// slack is how far a kernel may read past the end of a tensor.
	slack = 4 * abi.Block
)

// allocate returns size bytes that start on a cache line and have slack after them.
func allocate(size int) []byte {
	memory := hugepage.Make[byte](cacheLine + size + slack)
	skip := int(-uintptr(start(memory)) % cacheLine)
	return memory[skip : skip+size]
}

func start(memory []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(memory)) }

func roundUp(n, multiple int) int { return ceilDiv(n, multiple) * multiple }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// spareMemory keeps the memory of finalized buffers for the next of their size.
type spareMemory struct {
	mu     sync.Mutex
	bySize map[int][][]byte
}

func (s *spareMemory) take(size int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	spare := s.bySize[size]
	if len(spare) == 0 {
		return allocate(size)
	}
	s.bySize[size] = spare[:len(spare)-1]
	return spare[len(spare)-1]
}

func (s *spareMemory) give(memory []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySize == nil {
		s.bySize = map[int][][]byte{}
	}
	s.bySize[len(memory)] = append(s.bySize[len(memory)], memory)
}

// A buffer is an input or output of a graph.
type buffer struct {
	backend *Backend
	shape   shapes.Shape
	memory  []byte // nil once finalized
}

func (b *Backend) newBuffer(shape shapes.Shape) *buffer {
	return &buffer{b, shape, b.spare.take(shape.Size() * width(shape.DType))}
}

// BufferFromFlatData copies a slice of the shape's type.
func (b *Backend) BufferFromFlatData(_ compute.DeviceNum, flat any, shape shapes.Shape) (compute.Buffer, error) {
	if err := b.checkTransfer(shape.DType); err != nil {
		return nil, err
	}
	data, err := flatBytes(flat, shape)
	if err != nil {
		return nil, err
	}
	buf := b.newBuffer(shape)
	copy(buf.memory, data)
	return buf, nil
}

// HasSharedBuffers is true.
func (b *Backend) HasSharedBuffers() bool { return true }

// NewSharedBuffer returns a buffer with a slice of its memory, which the caller must fill.
func (b *Backend) NewSharedBuffer(_ compute.DeviceNum, shape shapes.Shape) (compute.Buffer, any, error) {
	if err := b.checkTransfer(shape.DType); err != nil {
		return nil, nil, err
	}
	buf := b.newBuffer(shape)
	flat, err := buf.Data()
	return buf, flat, err
}

// checkTransfer refuses the types that cannot enter or leave a graph.
func (b *Backend) checkTransfer(dtype dtypes.DType) error {
	if dtype == dtypes.Bool || !b.Capabilities().DTypes[dtype] {
		return lacks("inputs and outputs of type %s", dtype)
	}
	return nil
}

// flatBytes is the memory of a slice that holds the shape.
func flatBytes(flat any, shape shapes.Shape) ([]byte, error) {
	slice := reflect.ValueOf(flat)
	if slice.Kind() != reflect.Slice || slice.Type().Elem() != shape.DType.GoType() || slice.Len() != shape.Size() {
		return nil, fmt.Errorf("this %T does not hold the shape %s", flat, shape)
	}
	return unsafe.Slice((*byte)(slice.UnsafePointer()), shape.Size()*shape.DType.Size()), nil
}

var errFinalizedBuffer = errors.New("the buffer was finalized or donated")

func (b *buffer) Backend() compute.Backend              { return b.backend }
func (b *buffer) Shape() (shapes.Shape, error)          { return b.shape, nil }
func (b *buffer) DeviceNum() (compute.DeviceNum, error) { return 0, nil }

func (b *buffer) Data() (any, error) {
	if b.memory == nil {
		return nil, errFinalizedBuffer
	}
	return reflect.SliceAt(b.shape.DType.GoType(), start(b.memory), b.shape.Size()).Interface(), nil
}

func (b *buffer) CopyToDevice(compute.DeviceNum) (compute.Buffer, error) {
	return nil, lacks("a second device")
}

func (b *buffer) Finalize() error {
	if b.memory != nil {
		b.backend.spare.give(b.memory)
		b.memory = nil
	}
	return nil
}

func (b *buffer) ToFlatData(flat any) error {
	if b.memory == nil {
		return errFinalizedBuffer
	}
	data, err := flatBytes(flat, b.shape)
	copy(data, b.memory)
	return err
}
