package register

import (
	"math"
	"math/bits"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/imaging/volume"
)

// A Model is a family of poses.
type Model int

// The models.
const (
	Rigid  Model = iota // rotation and translation
	Affine              // also scaling and shear
)

// A step is a 3×4 matrix, whose product with a block's place is the block's displacement in mm.
const stepSize = 12

// bases has, for each model, columns that span its steps.
var bases = [...]*mat.Dense{
	Rigid: basis(map[int]float64{3: 1}, map[int]float64{7: 1}, map[int]float64{11: 1},
		map[int]float64{1: 1, 4: -1}, map[int]float64{2: 1, 8: -1}, map[int]float64{6: 1, 9: -1}),
	Affine: mat.DenseCopyOf(mat.NewDiagDense(stepSize, []float64{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1})),
}

func basis(columns ...map[int]float64) *mat.Dense {
	m := mat.NewDense(stepSize, len(columns), nil)
	for c, entries := range columns {
		for r, x := range entries {
			m.Set(r, c, x)
		}
	}
	return m
}

// A Fit is a pose, and how alike the two images are in it.
type Fit struct {
	Pose volume.Affine
	// Similarity is the blocks' mean of −log(1 − 0.9ρ²), which is twice their mutual
	// information if they are Gaussian, scaled to run from 0 to 1.
	Similarity float64
}

// trust keeps one perfectly correlated block from outweighing all others.
const trust = 0.9

// normalEquations are those of one Gauss–Newton step.
type normalEquations struct {
	hessian  [stepSize * stepSize]float64
	gradient [stepSize]float64
}

// optimize takes up to so many steps on one level, and stops at one that is below
// the tolerance, in that level's voxels. The similarity is from before the last step.
func (t *Target) optimize(s *Scan, pose volume.Affine, tiles *tiling, model Model, steps int, tolerance float64) Fit {
	fit, voxel := Fit{Pose: pose}, t.step*levelSteps[tiles.level]
	for range steps {
		var equations normalEquations
		fit.Similarity = t.linearize(s, fit.Pose, tiles, &equations)
		step, ok := equations.solve(model)
		if !ok {
			break
		}
		length := stepLength(step)
		next := fit.Pose.Mul(t.motion(step, min(1, voxel/length), model).Inverse())
		if !plausible(next) {
			break
		}
		if fit.Pose = next; length < tolerance*voxel {
			break
		}
	}
	return fit
}

// linearize returns the similarity in a pose, and fills in the equations of the next step.
func (t *Target) linearize(s *Scan, pose volume.Affine, tiles *tiling, e *normalEquations) float64 {
	sampler, floor := volume.NewSampler(s.level(tiles.level), t.level(tiles.level).Moved(pose)), s.floor(tiles.detrended)
	var similarity, total float64
	var values [blockVoxels]float32
	for k := range tiles.blocks {
		b := &tiles.blocks[k]
		total += b.weight
		inView := 1 - float64(bits.OnesCount64(sampler.Block(&values, b.first)))/blockVoxels
		weight := b.weight * inView * inView * inView
		if tiles.inner {
			weight *= s.innerWeight(&values)
		}
		if weight == 0 {
			continue
		}
		trend, squares := products(&values, &trends)
		if squares -= trend[0] * trend[0]; tiles.detrended {
			squares -= trend[1]*trend[1] + trend[2]*trend[2] + trend[3]*trend[3]
		}
		if !(squares > 0) {
			continue
		}
		p, _ := products(&values, &b.voxels)
		norm := math.Sqrt(float64(squares) + floor)
		rho := min(max(float64(p[0])/norm, -1), 1)
		unexplained := 1 - trust*rho*rho
		similarity -= weight * math.Log(unexplained)
		weight *= rho / unexplained
		e.add(b, weight*rho, [3]float64{weight * float64(p[1]) / norm, weight * float64(p[2]) / norm, weight * float64(p[3]) / norm})
	}
	if total == 0 {
		return 0
	}
	return similarity / total / -math.Log(1-trust)
}

// add takes the displacement to be the same all over the block. It fills the upper triangle of the Hessian.
func (e *normalEquations) add(b *block, curvature float64, slope [3]float64) {
	for r := range 3 {
		for i, x := range b.place {
			e.gradient[4*r+i] += slope[r] * x
			for c := r; c < 3; c++ {
				h, row := curvature*b.tensor[r][c]*x, (*[4]float64)(e.hessian[(4*r+i)*stepSize+4*c:])
				row[0], row[1], row[2], row[3] = row[0]+h*b.place[0], row[1]+h*b.place[1], row[2]+h*b.place[2], row[3]+h
			}
		}
	}
}

// solve damps the step a little, so that it leaves alone what the images do not determine.
func (e *normalEquations) solve(model Model) (step []float64, ok bool) {
	const damping = 2e-4
	basis, hessian := bases[model], mat.NewSymDense(stepSize, e.hessian[:])
	_, size := basis.Dims()
	var half, reduced mat.Dense
	half.Mul(hessian, basis)
	reduced.Mul(basis.T(), &half)
	for i := range size {
		reduced.Set(i, i, reduced.At(i, i)+damping*hessian.Trace())
	}
	var gradient, solution, full mat.VecDense
	gradient.MulVec(basis.T(), mat.NewVecDense(stepSize, e.gradient[:]))
	var cholesky mat.Cholesky
	if !cholesky.Factorize(mat.NewSymDense(size, reduced.RawMatrix().Data)) || cholesky.SolveVecTo(&solution, &gradient) != nil {
		return nil, false
	}
	full.MulVec(basis, &solution)
	return full.RawVector().Data, stepLength(full.RawVector().Data) > 0
}

// stepLength is the root mean square displacement on the core's surface, in mm.
func stepLength(step []float64) float64 {
	var squares float64
	for i, x := range step {
		if i%4 < 3 {
			x /= math.Sqrt(12)
		}
		squares += x * x
	}
	return math.Sqrt(squares)
}

// motion is a share of a step, as a map of the target's world.
func (t *Target) motion(step []float64, share float64, model Model) volume.Affine {
	c, motion := t.core(), volume.Identity()
	to := c.center
	for r := range motion {
		for i := range 3 {
			motion[r][i] += share * step[4*r+i] / c.width
		}
		to[r] += share * step[4*r+3]
	}
	if model == Rigid {
		motion = rotationOf(motion)
	}
	return motion.Taking(c.center, to)
}
