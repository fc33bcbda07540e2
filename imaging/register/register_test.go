package register

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/nifti"
)

const headStep = 4

func inTurn(n int, do func(int) error) error {
	for i := range n {
		if err := do(i); err != nil {
			return err
		}
	}
	return nil
}

// heads reads the first scans of one of IXI's folders.
func heads(t *testing.T, folder string, count int) (all []*volume.Volume) {
	t.Helper()
	paths, _ := filepath.Glob(testenv.Shared(t, "data", "ixi", folder) + "/*.nii.gz")
	for _, path := range paths[:count] {
		v, err := nifti.ReadVolume(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, v)
	}
	return all
}

// mapped changes each voxel, given its place in mm from the middle.
func mapped(v *volume.Volume, change func(value float64, p [3]float64) float64) *volume.Volume {
	out, center := &volume.Volume{Lattice: v.Lattice, Data: make([]float32, v.Len())}, v.Center()
	for at, value := range v.Data {
		p := v.Affine.Apply([3]float64{float64(at % v.Shape[0]), float64(at / v.Shape[0] % v.Shape[1]), float64(at / v.Shape[0] / v.Shape[1])})
		floats.Sub(p[:], center[:])
		out.Data[at] = float32(change(float64(value), p))
	}
	return out
}

// moved turns the object about a random axis within its field of view, stretches it, and then
// gives the header another origin. The motion is the pose that registration should find.
func moved(random *rand.Rand, v *volume.Volume, degrees float64, stretch [3]float64) (*volume.Volume, volume.Affine) {
	axes, origin := Rotation([3]float64{360 * random.Float64(), 360 * random.Float64(), 360 * random.Float64()}), volume.Identity()
	to := v.Center()
	for axis := range 3 {
		to[axis], origin[axis][3] = to[axis]+16*random.Float64()-8, 200*random.Float64()-100
	}
	motion := axes.Mul(Rotation([3]float64{degrees})).Mul(axes.Inverse()).
		Mul(volume.Affine{{0: stretch[0]}, {1: stretch[1]}, {2: stretch[2]}}).Taking(v.Center(), to)
	out := volume.Resample(&volume.Volume{Lattice: v.Moved(motion), Data: v.Data}, v.Lattice)
	out.Lattice = out.Moved(origin)
	return out, origin.Mul(motion)
}

var unstretched = [3]float64{1, 1, 1}

func checkPose(t *testing.T, got, want volume.Affine, at [3]float64, tolerance float64) {
	t.Helper()
	gap := want.Inverse().Mul(got)
	to := gap.Apply(at)
	if mm, degrees := floats.Distance(to[:], at[:], 2), Angle(gap); !(mm < tolerance && degrees < tolerance) {
		t.Errorf("the pose is off by %.2f mm and %.2f°, want under %v", mm, degrees, tolerance)
	}
}

func detailed(v *volume.Volume) *Scan { return NewDetailedScan(v.Shrunk(headStep/2), headStep) }

func TestKnownMotionsOfRealHeads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, head := range heads(t, "t1_2mm", 2) {
		target := NewTarget(detailed(head))
		white := target.Contrast
		for name, change := range map[string]func(float64, [3]float64) float64{
			"same":     func(x float64, _ [3]float64) float64 { return x },
			"inverted": func(x float64, _ [3]float64) float64 { return 4*white - x },
			"folded":   func(x float64, _ [3]float64) float64 { return white * math.Abs(math.Sin(2.5*x/white)) },
			"shaded":   func(x float64, p [3]float64) float64 { return x * math.Exp((p[1]+p[2])/200) },
			"neckless": func(x float64, p [3]float64) float64 { return x * min(max(p[2]+40, 0), 1) },
			"stripped": func(x float64, p [3]float64) float64 {
				return x * min(max(30-30*math.Hypot(math.Hypot(p[0]/62, (p[1]+10)/80), (p[2]-35)/55), 0), 1)
			},
		} {
			t.Run(name, func(t *testing.T) {
				scan, motion := moved(rand.New(rand.NewPCG(uint64(len(head.Data)), uint64(name[2]))), mapped(head, change), 30, unstretched)
				checkPose(t, target.RigidPart(target.Register(detailed(scan), Affine).Pose), motion, target.Anchor(), 0.3)
			})
		}
		stretch := [3]float64{0.92, 0.95, 1.04}
		scan, motion := moved(random, head, 15, stretch)
		pose := target.Register(detailed(scan), Affine).Pose
		checkPose(t, pose, motion, target.Anchor(), 0.3)
		if got, kept := Zooms(pose), Zooms(target.RigidPart(pose)); !floats.EqualApprox(got[:], stretch[:], 0.005) || !floats.EqualApprox(kept[:], unstretched[:], 1e-9) {
			t.Errorf("the affine pose stretches by %v and the rigid one by %v", got, kept)
		}
	}
}

// phantom is an egg of 4 mm voxels with a random texture.
func phantom(random *rand.Rand) *volume.Volume {
	waves := make([][4]float64, 12)
	for i := range waves {
		waves[i] = [4]float64{random.NormFloat64() / 8, random.NormFloat64() / 8, random.NormFloat64() / 8, 7 * random.Float64()}
	}
	lattice := volume.Upright([3]int{50, 56, 52}, [3]float64{4, 4, 4}, [3]float64{})
	return mapped(&volume.Volume{Lattice: lattice, Data: make([]float32, lattice.Len())}, func(_ float64, p [3]float64) float64 {
		value := 10.0
		for _, w := range waves {
			value += math.Sin(floats.Dot(w[:3], p[:]) + w[3])
		}
		return value * min(max(15-15*math.Hypot(math.Hypot(p[0]/70, p[1]/90), p[2]/75), 0), 1)
	})
}

func TestAnyMotionOfAPhantomIsFound(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 2))
		object := phantom(random)
		target := NewTarget(NewScan(object, headStep))
		scan, motion := moved(random, object, 30*random.Float64(), unstretched)
		checkPose(t, target.Register(NewScan(scan, headStep), Rigid).Pose, motion, target.Anchor(), 0.5)
	}
}

func TestGroupwisePosesFollowAMovedHead(t *testing.T) {
	volumes := heads(t, "t1", 6)
	turned, motion := moved(rand.New(rand.NewPCG(3, 3)), volumes[0], 30, unstretched)
	var scans []*Scan
	for _, v := range append(volumes, turned) {
		scans = append(scans, NewScan(v.Shrunk(headStep), headStep))
	}
	poses, err := Groupwise(scans, volume.Upright([3]int{45, 60, 60}, [3]float64{4, 4, 4}, [3]float64{}), inTurn)
	if err != nil {
		t.Fatal(err)
	}
	checkPose(t, poses[6], motion.Mul(poses[0]), [3]float64{2: 30}, 1)
	var size float64
	for _, pose := range poses {
		zooms := Zooms(pose)
		size += floats.Sum(zooms[:]) / 21
	}
	if math.Abs(size-1) > 0.01 {
		t.Errorf("the heads are on average %.3f times the size of their space", size)
	}
}

func TestCompare(t *testing.T) {
	object := phantom(rand.New(rand.NewPCG(4, 4)))
	target := NewTarget(NewScan(object, headStep))
	match := func(change func(float64, [3]float64) float64) Match {
		return target.Compare(NewScan(mapped(object, change), headStep), volume.Identity())
	}
	if m := match(func(x float64, p [3]float64) float64 { return 50 * x * math.Exp(p[0]/200) }); m.Correlation < 0.9 || m.Interior < 0.9 || m.Missing > 0 {
		t.Errorf("shaded: %+v", m)
	}
	if m := match(func(x float64, _ [3]float64) float64 { return -x }); m.Correlation > -0.9 {
		t.Errorf("negated: %+v", m)
	}
	if m := match(func(x float64, p [3]float64) float64 { return x * min(max(p[0], 0), 1) }); math.Abs(m.Missing-0.5) > 0.05 {
		t.Errorf("halved: %+v", m)
	}
}

func TestNothingToRegisterGivesAFinitePose(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	object := phantom(random)
	tiny := &volume.Volume{Lattice: volume.Upright([3]int{2, 3, 2}, [3]float64{4, 4, 4}, [3]float64{}), Data: make([]float32, 12)}
	tiny.Data[5] = 1
	odd := []*volume.Volume{tiny, mapped(object, func(float64, [3]float64) float64 { return 3 }), mapped(object, func(float64, [3]float64) float64 { return random.NormFloat64() })}
	for i, v := range odd {
		for _, pair := range [][2]*volume.Volume{{object, v}, {v, object}} {
			pose := NewTarget(NewScan(pair[0], headStep)).Register(NewScan(pair[1], headStep), Affine).Pose
			if zooms := Zooms(pose); !plausible(pose) || slices.ContainsFunc(zooms[:], math.IsNaN) {
				t.Errorf("volume %d gave %v", i, pose)
			}
		}
	}
}
