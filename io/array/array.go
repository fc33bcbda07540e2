package array

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dcid/dcid/internal/hugepage"
)

// Limits on what a file may claim to hold.
const (
	// MaxRowBytes limits one row, such as one image.
	MaxRowBytes = 1 << 30
	// MaxValues limits an array that is read into memory whole.
	MaxValues = 1 << 30
	// Above anyExpansionBytes, data may be at most maxExpansion times the size of
	// its file. Gzip reaches 1,000 on blank data, and about 100 on black-and-white sprites.
	maxExpansion      = 500
	anyExpansionBytes = 256 << 20
)

// An Array is an n-dimensional array in an open file. A row is one index of its first axis.
type Array struct {
	// Key is the array's name within its file; see [File.Names].
	Key string
	// Name says where the array is, for messages.
	Name string
	// IsLink is set if the file has the same array under another key.
	IsLink bool
	Type   Type
	Shape  []int
	// Blocks passes the elements to use, in row-major order and in whole rows,
	// from up to threads goroutines' work. A block is valid until use returns.
	Blocks func(ctx context.Context, threads int, use func(block []byte) error) error
	// Text, if set, finds the string that an element points to.
	Text func(element []byte) (string, error)
}

// A File is an open file of arrays.
type File interface {
	// Names lists the arrays, sorted. A .npy file has one, named "".
	Names() []string
	// Array opens one array. One that cannot be read does not affect the others.
	Array(name string) (*Array, error)
	Close() error
}

// CheckSize refuses a shape that a file of that many bytes cannot hold, or whose rows are past the limit.
func (a *Array) CheckSize(fileSize int64) error {
	row := float64(a.Type.Size)
	for _, n := range a.Shape[min(1, len(a.Shape)):] {
		row *= float64(max(n, 1))
	}
	if err := CheckExpansion(a.Shape, row*float64(a.Rows()), fileSize); err != nil {
		return err
	}
	if row > MaxRowBytes {
		return fmt.Errorf("one row of its shape %s takes %.3g bytes, over the limit of 1 GiB; the first axis must count the images or subjects", FormatShape(a.Shape), row)
	}
	return nil
}

// CheckExpansion refuses data that would take absurdly more bytes than its file, as a decompression bomb does.
func CheckExpansion(shape []int, bytes float64, fileSize int64) error {
	if bytes > max(float64(fileSize)*maxExpansion, anyExpansionBytes) {
		return fmt.Errorf("its shape %s needs %.3g bytes, over %d times the file's %d; it is cut short, corrupt or nearly blank (save such a one uncompressed)",
			FormatShape(shape), bytes, maxExpansion, fileSize)
	}
	return nil
}

// Rows is the length of the first axis, or 1 for a scalar.
func (a *Array) Rows() int {
	if len(a.Shape) == 0 {
		return 1
	}
	return a.Shape[0]
}

// RowLen is the number of elements in a row.
func (a *Array) RowLen() int { return Len(a.Shape[min(1, len(a.Shape)):]) }

// Len is the number of elements in an array of that shape.
func Len(shape []int) int {
	n := 1
	for _, d := range shape {
		n *= d
	}
	return n
}

// FormatShape writes a shape as Python does: (184,) or (20, 6).
func FormatShape(shape []int) string {
	parts := make([]string, len(shape))
	for i, n := range shape {
		parts[i] = strconv.Itoa(n)
	}
	if len(parts) == 1 {
		return "(" + parts[0] + ",)"
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Values reads a numeric array whole, in row-major order.
func Values[T Number](ctx context.Context, a *Array) ([]T, error) {
	if !a.Type.Numeric() {
		return nil, fmt.Errorf("%s holds %s, not numbers", a.Name, a.Type)
	}
	return whole(ctx, a, func(dst []T, block []byte) error {
		Decode(dst, block, a.Type)
		return nil
	})
}

// Strings reads an array of text or whole numbers, such as ids, as text without its padding.
func Strings(ctx context.Context, a *Array) ([]string, error) {
	return whole(ctx, a, func(dst []string, block []byte) (err error) {
		for i := range dst {
			if dst[i], err = a.text(block[i*a.Type.Size:][:a.Type.Size]); err != nil {
				return fmt.Errorf("%s: %w", a.Name, err)
			}
			// HDF5 pads text with spaces, or ends it with a zero that anything may follow.
			text, _, _ := strings.Cut(dst[i], "\x00")
			dst[i] = strings.TrimSpace(text)
		}
		return nil
	})
}

// whole grows its result as blocks arrive, so a false header costs little memory.
func whole[T any](ctx context.Context, a *Array, decode func(dst []T, block []byte) error) ([]T, error) {
	total := Len(a.Shape)
	if total > MaxValues {
		return nil, fmt.Errorf("%s has shape %s, over the limit of %d values; keep fewer rows or columns", a.Name, FormatShape(a.Shape), MaxValues)
	}
	values := hugepage.Make[T](min(total, 1<<24))[:0]
	err := a.Blocks(ctx, 1, func(block []byte) error {
		start, n := len(values), len(block)/a.Type.Size
		if start+n > cap(values) {
			values = append(hugepage.Make[T](max(start+n, min(total, 8*cap(values))))[:0], values...)
		}
		values = values[:start+n]
		return decode(values[start:], block)
	})
	return values, err
}

func (a *Array) text(element []byte) (string, error) {
	switch t := a.Type; {
	case a.Text != nil:
		return a.Text(element)
	case t.Kind == Bytes:
		return string(element), nil
	case t.Kind == Unicode:
		var text []byte
		for letter := range slices.Chunk(element, 4) {
			text = utf8.AppendRune(text, rune(t.ByteOrder().Uint32(letter)))
		}
		return string(text), nil
	case t.Kind == Uint:
		return strconv.FormatUint(first[uint64](element, t), 10), nil
	case t.Kind == Float:
		v := first[float64](element, t)
		if v != math.Trunc(v) {
			return "", fmt.Errorf("%v is neither text nor a whole number", v)
		}
		return strconv.FormatFloat(v, 'f', 0, 64), nil
	}
	return strconv.FormatInt(first[int64](element, a.Type), 10), nil
}

func first[T Number](raw []byte, t Type) T {
	var v [1]T
	Decode(v[:], raw, t)
	return v[0]
}
