package artifact

import (
	"errors"
	"os"

	"github.com/klauspost/compress/gzip"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/npy"
)

// WriteFloats saves an npy file.
func WriteFloats(path string, shape []int, values []float32) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(npy.Write(file, array.Float32, shape, array.AsBytes(values)), file.Close())
}

// WriteVolume saves a .nii.gz file.
func WriteVolume(path string, v *volume.Volume, frame nifti.Frame) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(file)
	return errors.Join(frame.Write(zipped, v), zipped.Close(), file.Close())
}
