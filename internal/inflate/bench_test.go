package inflate

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/dcid/dcid/internal/testenv"
)

// BenchmarkScans sets this package beside klauspost's gzip on real scans. The
// package is worth keeping only while it is 1.3 times as fast on the usual int16 and float32 scans.
func BenchmarkScans(b *testing.B) {
	for name, pattern := range map[string]string{"ixi": "ixi/*/*.nii.gz", "others": "nifti/*.nii.gz"} {
		paths, _ := filepath.Glob(filepath.Join(testenv.Shared(b, "data"), pattern))
		var files [][]byte
		for _, path := range paths {
			file, err := os.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			files = append(files, pad(file))
		}
		dst, streaming := make([]byte, 64<<20), new(gzip.Reader)
		for library, inflate := range map[string]func([]byte) (int, error){
			"dcid": func(src []byte) (int, error) { return Gzip(dst, src) },
			"klauspost": func(src []byte) (int, error) {
				if err := streaming.Reset(bytes.NewReader(src)); err != nil {
					return 0, err
				}
				n, _ := io.ReadFull(streaming, dst) // The buffer is longer than any scan.
				return n, nil
			},
		} {
			b.Run(name+"/"+library, func(b *testing.B) {
				for b.Loop() {
					total := 0
					for _, file := range files {
						n, err := inflate(file)
						if err != nil {
							b.Fatal(err)
						}
						total += n
					}
					b.SetBytes(int64(total))
				}
			})
		}
	}
}
