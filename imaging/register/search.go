package register

import (
	"cmp"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/volume"
)

// A start is a rotation in degrees, and a shift of the core's centre in its widths.
type start struct{ degrees, shift [3]float64 }

// nearStarts find nearly every head. Pitch varies most.
var nearStarts = []start{
	{}, {degrees: [3]float64{25}}, {degrees: [3]float64{-25}},
	{degrees: [3]float64{1: 25}}, {degrees: [3]float64{1: -25}}, {degrees: [3]float64{2: 25}}, {degrees: [3]float64{2: -25}},
}

// farStarts are tried when those match poorly.
var farStarts = func() (starts []start) {
	for i := range 45 {
		starts = append(starts, start{degrees: [3]float64{22 * float64(i/9-2), 25 * float64(i/3%3-1), 25 * float64(i%3-1)}})
	}
	for i := range 18 {
		s := start{degrees: [3]float64{25 * float64(i/6-1)}}
		s.shift[i%3] = 0.15 * float64(i/3%2*2-1)
		starts = append(starts, s)
	}
	return starts
}()

// convincing is a similarity on the medium level that two heads reach only in the
// right pose, and only if their outlines and contrasts are alike.
const convincing = 0.48

// agreeing is a [Match.Interior] that bears out a fit of the whole.
const agreeing = 0.3

// Register finds a scan's pose, wherever its header puts it, for tilts of up to about 45°.
func (t *Target) Register(s *Scan, model Model) Fit {
	fit := t.search(s, model)
	if t.closer != nil && s.detail != nil && len(t.sparse().blocks) >= fewestInner {
		fit.Pose = t.closer.optimize(s.detail, fit.Pose, t.sparse(), model, 10, 0.01).Pose
	}
	return fit
}

// fewestInner blocks can place a scan by its inside alone.
const fewestInner = 20

func (t *Target) search(s *Scan, model Model) Fit {
	outlined := t.outline(s, model)
	if best, hollow := bestOf(outlined), len(t.inner[medium]().blocks) < fewestInner; best.Similarity >= convincing || hollow {
		fit := t.polish(s, best.Pose, t.whole[fine](), model)
		if hollow || math.Abs(t.Compare(s, fit.Pose).Interior) >= agreeing {
			return fit
		}
	}
	// The outlines may differ or mislead, so the insides decide.
	starts := t.starts(s, nearStarts)
	for _, fit := range slices.Concat(outlined, t.settle(s, t.follow(s, t.starts(s, farStarts), t.whole[coarse](), 3), Affine)) {
		// An affine fit can swell a brain to fill a scalp, and still have its place and angle right.
		starts = append(starts, t.RigidPart(fit.Pose))
	}
	whole := t.optimize(s, bestOf(outlined).Pose, t.whole[fine](), model, 6, 0.02)
	best, most := Fit{}, -1.0
	for _, pose := range append(t.follow(s, starts, t.inner[medium](), 4), whole.Pose) {
		fit := t.optimize(s, pose, t.inner[fine](), model, 6, 0.02)
		if evidence := t.evidence(s, fit); evidence > most {
			best, most = fit, evidence
		}
	}
	whole.Similarity = t.linearize(s, whole.Pose, t.inner[fine](), new(normalEquations))
	if t.evidence(s, whole) > most && t.Distance(whole.Pose, best.Pose) > 0.03 {
		return t.polish(s, whole.Pose, t.whole[fine](), model)
	}
	return t.polish(s, best.Pose, t.inner[fine](), model)
}

// evidence ranks fits of the inside. Chance gives squared correlations a floor that
// varies with the pose, but gives their signs no agreement.
func (t *Target) evidence(s *Scan, fit Fit) float64 {
	return fit.Similarity + math.Abs(t.Compare(s, fit.Pose).Interior)
}

// RegisterAlike is a quicker [Target.Register] for a scan that has the target's
// contrast, and is skull-stripped only if the target is.
func (t *Target) RegisterAlike(s *Scan, model Model) Fit {
	return t.polish(s, bestOf(t.outline(s, model)).Pose, t.whole[fine](), model)
}

// outline fits the whole object on the medium level, from the near starts and from where the header puts it.
func (t *Target) outline(s *Scan, model Model) []Fit {
	return t.settle(s, t.follow(s, append(t.starts(s, nearStarts), volume.Identity()), t.whole[coarse](), 3), model)
}

func (t *Target) polish(s *Scan, pose volume.Affine, tiles *tiling, model Model) Fit {
	return t.optimize(s, pose, tiles, model, 20, 0.004)
}

func (t *Target) starts(s *Scan, starts []start) []volume.Affine {
	poses, c := make([]volume.Affine, len(starts)), s.core()
	for i, start := range starts {
		to := c.center
		for axis, shift := range start.shift {
			to[axis] += shift * t.core().width
		}
		poses[i] = Rotation(start.degrees).Taking(t.Anchor(), to)
	}
	return poses
}

// margin is how much better a later start must end than an earlier one, so that
// a symmetric object is not turned for nothing.
const margin = 1.02

// bestOf is the most similar fit, or the first if none is clearly better.
func bestOf(fits []Fit) Fit {
	best := slices.MaxFunc(fits, func(a, b Fit) int { return cmp.Compare(a.Similarity, b.Similarity) })
	if best.Similarity > margin*fits[0].Similarity {
		return best
	}
	return fits[0]
}

// follow improves each start rigidly. It keeps so many distinct ends: the first start's, then the best.
func (t *Target) follow(s *Scan, starts []volume.Affine, tiles *tiling, keep int) (ends []volume.Affine) {
	fits := make([]Fit, len(starts))
	for i, pose := range starts {
		fits[i] = t.optimize(s, pose, tiles, Rigid, 12, 0.04)
	}
	slices.SortStableFunc(fits[1:], func(a, b Fit) int { return cmp.Compare(b.Similarity, a.Similarity) })
	for _, fit := range fits {
		const same = 0.02
		if len(ends) < keep && !slices.ContainsFunc(ends, func(pose volume.Affine) bool { return t.Distance(pose, fit.Pose) < same }) {
			ends = append(ends, fit.Pose)
		}
	}
	return ends
}

// settle improves each pose on the medium level: rigidly, and then within the model.
func (t *Target) settle(s *Scan, poses []volume.Affine, model Model) []Fit {
	fits, tiles := make([]Fit, len(poses)), t.whole[medium]()
	for i, pose := range poses {
		fits[i] = t.optimize(s, t.optimize(s, pose, tiles, Rigid, 8, 0.04).Pose, tiles, model, 12, 0.02)
	}
	return fits
}
