package nifti_test

import (
	"fmt"
	"log"
	"os"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/nifti"
)

func Example() {
	file, err := os.CreateTemp("", "*.nii")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()

	// Voxels of 2 mm whose first index runs from right to left.
	lattice := volume.Upright([3]int{2, 2, 2}, [3]float64{-2, 2, 2}, [3]float64{})
	if err := nifti.Write(file, &volume.Volume{Lattice: lattice, Data: []float32{1, 2, 3, 4, 5, 6, 7, 8}}); err != nil {
		fmt.Println(err)
	}

	scan, err := nifti.ReadVolume(file.Name())
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(scan.Shape, scan.Spacing())
	fmt.Println(volume.Resample(scan, scan.Canonical()).Data)
	// Output:
	// [2 2 2] [2 2 2]
	// [2 1 4 3 6 5 8 7]
}
