package sheet

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
)

func TestVolumesAreShownUpright(t *testing.T) {
	// One bright voxel in each middle plane, as far right and up as it can be.
	for across, voxel := range [][3]int{{1, 3, 4}, {2, 2, 4}, {2, 3, 2}} {
		values := make([]float32, 3*4*5)
		values[(voxel[0]*4+voxel[1])*5+voxel[2]] = 2
		picture := View{Shape: []int{3, 4, 5, 1}, High: 1, Across: across}.Picture(values)
		size := picture.Bounds().Size()
		if want := []image.Point{{4, 5}, {3, 5}, {3, 4}}[across]; size != want || picture.At(size.X-1, 0) != (color.RGBA{255, 255, 255, 255}) {
			t.Errorf("across axis %d: the size is %v, and the top right corner %v", across, size, picture.At(size.X-1, 0))
		}
	}
}

func TestSheetHoldsPicturesAndHeat(t *testing.T) {
	view, values := View{Shape: []int{1, 2, 3}, Low: -1, High: 1}, []float32{-1, -1, 1, -1, -1, -1}
	pictures := []image.Image{view.Picture(values), view.Overlay(values, []float32{3, -1}, 3), view.Overlay(values, []float32{0, 0}, 0)}
	path := filepath.Join(t.TempDir(), "sheet.png")
	if err := (Sheet{Columns: []string{"ψ1"}, Rows: []Row{{Label: "a", Pictures: pictures}}}).Write(path); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	page, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	black, corner := color.RGBA{A: 255}, page.Bounds().Max
	for i, want := range []color.RGBA{{0, 0, 255, 255}, black, {255, 255, 0, 255}, black, {17, 17, 17, 255}, black} {
		x := corner.X - (3-i/2)*(cellSide+gap) + i%2*cellSide/2 + cellSide/4
		if got := page.At(x, corner.Y-cellSide/2); got != want {
			t.Errorf("pixel %d is %v, want %v", i, got, want)
		}
	}
}

func TestContrastIgnoresStrayPixels(t *testing.T) {
	values := make([]float32, 64*64*64)
	for i := range values {
		values[i] = float32(i % 64) // in step with a sample of every 64th
	}
	values[0] = 1e6
	if low, high := Contrast(values); low != 0 || high != 63 {
		t.Errorf("the scale runs from %v to %v", low, high)
	}
	clear(values)
	if values[1] = 5; Peak(values) != 5 {
		t.Errorf("one bright pixel among zeros gives %v", Peak(values))
	}
}

func TestBlurIsSciPys(t *testing.T) {
	values := make([]float32, 3*4*5)
	for i := range values {
		values[i] = float32(i * i % 7)
	}
	want := testenv.Answer(t, "blur.txt", 0, `
import sys, numpy as np
from scipy.ndimage import convolve1d
values = np.array(sys.argv[1].strip("[]").split(), float).reshape(3, 4, 5)
for axis in range(3):
    values = convolve1d(values, [0.25, 0.5, 0.25], axis, mode="reflect")
print("[" + " ".join(f"{v:.6f}" for v in values.flat) + "]", end="")`, fmt.Sprint(values))
	if got := fmt.Sprintf("%.6f", Blur(values, []int{3, 4, 5})); got != string(want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
