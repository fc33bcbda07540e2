package table

import (
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/pierrec/lz4/v4"
)

// lz4Raw is Parquet's number for the codec LZ4_RAW, which pyarrow and Polars call lz4.
const lz4Raw compress.Compression = 7

// The library has no codec of that number, and its registry is not safe to change later.
func init() { compress.RegisterCodec(lz4Raw, lz4Codec{}) }

// An lz4Codec only decodes.
type lz4Codec struct{ compress.Codec }

// Decode panics on damage, as the library's own codecs do.
func (lz4Codec) Decode(dst, src []byte) []byte {
	if len(dst) == 0 {
		return dst
	}
	n, err := lz4.UncompressBlock(src, dst)
	if err != nil {
		panic(err)
	}
	return dst[:n]
}
