package cli

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/dcid/dcid/imaging/scenes"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/npy"
)

// A subject is a row of a made-up cohort. Its two traits share z, and its scan
// and features show z and what is private to each trait. All are whole numbers,
// so that the files have the same bytes on every processor.
type subject struct {
	id         string
	z, p1, p2  int
	age, noise int
}

func newSubject(number int, random *rand.Rand) subject {
	return subject{fmt.Sprintf("s%03d", number), random.IntN(100), random.IntN(100), random.IntN(100), 20 + random.IntN(60), random.IntN(1000)}
}

func newCohort(size int) []subject {
	random := rand.New(rand.NewPCG(3, 4))
	cohort := make([]subject, size)
	for i := range cohort {
		cohort[i] = newSubject(i, random)
	}
	return cohort
}

// voxels is a volume of 8³ whose thirds brighten with z, p1 and p2.
func (s subject) voxels() []float32 {
	random := rand.New(rand.NewPCG(uint64(s.noise), 0))
	values := make([]float32, 8*8*8)
	for i := range values {
		values[i] = float32([]int{s.z, s.p1, s.p2}[3*i/len(values)] + random.IntN(20))
	}
	return values
}

func (f folder) writeScan(t failer, s subject) {
	var file bytes.Buffer
	must(t, nifti.Write(&file, &volume.Volume{Lattice: volume.Upright([3]int{8, 8, 8}, [3]float64{2, 2, 2}, [3]float64{}), Data: s.voxels()}))
	f.write(t, "scans/"+s.id+".nii", file.String())
}

// writeTables writes people.csv, with that many unused columns, two sets of
// features, and all the voxels as one array.
func (f folder) writeTables(t failer, cohort []subject, unused int) {
	people, a, b := "id,y1,y2,z,p1,p2,age", "id,f1,f2,f3\n", "id,f1,f2,f3\n"
	for i := range unused {
		people += fmt.Sprint(",unused", i)
	}
	var voxels []float32
	for _, s := range cohort {
		people += fmt.Sprintf("\n%s,%d,%d,%d,%d,%d,%d%s", s.id, 2*s.z+s.p1, 2*s.z+s.p2, s.z, s.p1, s.p2, s.age, strings.Repeat(",1", unused))
		a += fmt.Sprintf("%s,%d,%d,%d\n", s.id, s.z+s.noise%7, s.p1+s.noise%11, s.noise%97)
		b += fmt.Sprintf("%s,%d,%d,%d\n", s.id, s.z+s.noise%13, s.p2+s.noise%5, s.noise%89)
		voxels = append(voxels, s.voxels()...)
	}
	var arrays bytes.Buffer
	must(t, npy.Write(&arrays, array.Float32, []int{len(cohort), 8, 8, 8, 1}, array.AsBytes(voxels)))
	for name, content := range map[string]string{"people.csv": people, "a.csv": a, "b.csv": b, "voxels.npy": arrays.String()} {
		f.write(t, name, content)
	}
}

func (f folder) writeCohort(t failer, cohort []subject) {
	f.writeTables(t, cohort, 0)
	for _, s := range cohort {
		f.writeScan(t, s)
	}
}

// writeShapes writes shapes.npz, with the two arrays of 3dshapes.h5 for six scenes.
func (f folder) writeShapes(t failer) {
	set := scenes.Set([]int{0, 1, 4321, 70_000, 250_000, 479_999})
	size := array.Len(set.Shape())
	pixels, labels := make([]byte, set.Len()*size), []float64{}
	for row, scene := range set {
		factors := scenes.Factors(scene)
		labels = append(labels, factors[:]...)
		must(t, set.Read(row, pixels[row*size:][:size]))
	}
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	member, err := archive.Create("images.npy")
	must(t, err, npy.Write(member, array.Uint8, append([]int{set.Len()}, set.Shape()...), pixels))
	member, err = archive.Create("labels.npy")
	must(t, err, npy.Write(member, array.Float64, []int{set.Len(), 6}, array.AsBytes(labels)), archive.Close())
	f.write(t, "shapes.npz", file.String())
}
