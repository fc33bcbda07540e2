package table

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/pierrec/lz4/v4"
)

// Parquet's numbers for the codec that pyarrow and Polars call lz4, and for the older one of Spark and fastparquet.
const lz4Raw, lz4Hadoop compress.Compression = 7, 5

// The library has no codecs of those numbers, and its registry is not safe to change later.
func init() {
	compress.RegisterCodec(lz4Raw, lz4Codec{})
	compress.RegisterCodec(lz4Hadoop, hadoopCodec{})
}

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

// A hadoopCodec decodes blocks that each follow their plain and packed sizes.
// Some writers leave those out under the same number, so a page that does not add up is one bare block.
type hadoopCodec struct{ lz4Codec }

func (c hadoopCodec) Decode(dst, src []byte) []byte {
	const header = 8
	done, rest := 0, src
	for len(rest) >= header {
		plain, packed := int(binary.BigEndian.Uint32(rest)), int(binary.BigEndian.Uint32(rest[4:]))
		if plain > len(dst)-done || packed > len(rest)-header {
			break
		}
		if n, err := lz4.UncompressBlock(rest[header:][:packed], dst[done:][:plain]); err != nil || n != plain {
			break
		}
		done, rest = done+plain, rest[header+packed:]
	}
	if len(rest) > 0 {
		return c.lz4Codec.Decode(dst, src)
	}
	return dst[:done]
}
