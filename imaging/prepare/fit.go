package prepare

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"math"
	"slices"

	"github.com/dcid/dcid/imaging/quality"
	"github.com/dcid/dcid/imaging/register"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/seq"
)

// panelSize is how many scans the mean is made of. More would hardly sharpen the
// poses, and one more scan in a cohort of n changes the mean with a chance of panelSize/n.
const panelSize = 16

// Candidates lists the rows that the mean may be made of, in order of preference.
// That is the order of the ids' hashes, so it owes nothing to the order of the rows,
// to a trait or to a site.
func Candidates(ids []string) []int {
	hashes, rows := make([][sha256.Size]byte, len(ids)), seq.UpTo(len(ids))
	for row, id := range ids {
		hashes[row] = sha256.Sum256([]byte(id))
	}
	slices.SortFunc(rows, func(a, b int) int { return bytes.Compare(hashes[a][:], hashes[b][:]) })
	return rows[:min(len(rows), 3*panelSize)]
}

// NeedsFit reports whether the scans are to be registered, or are large enough to show anatomy.
func (r *Recipe) NeedsFit(scans []volume.Lattice) bool {
	const fewestVoxels = 16
	thinnest := make([]float64, len(scans))
	for i, scan := range scans {
		thinnest[i] = float64(slices.Min(scan.Shape[:]))
	}
	return r.Registration != "" || len(scans) > 1 && quality.Median(thinnest) >= fewestVoxels
}

// Fit returns the recipe with the cohort's mean, and with the space and the grid that
// follow from it. The mean is that of the first candidates that are sound, and depends
// on no other. look reads so many of the candidates, from the first of them on.
func (r *Recipe) Fit(o Options, candidates int, look func(first, count int) ([]*Subject, error), loop register.Loop) (*Recipe, error) {
	const mostRounds = 4
	var members []*Subject
	for round, next := 1, 0; ; round++ {
		count := min(panelSize-len(members), candidates-next)
		more, err := look(next, count)
		if err != nil {
			return nil, err
		}
		members, next = append(members, more...), next+count
		p := &panel{Recipe: &Recipe{Placement: r.Placement}, options: o, members: members, loop: loop}
		if err := p.fit(); err != nil {
			return nil, err
		}
		sound := p.sound()
		if len(sound) == len(members) || len(sound) == 0 || round == mostRounds {
			return p.Recipe, nil
		}
		members = sound
	}
}

// A panel is the work of fitting a recipe to a few subjects.
type panel struct {
	*Recipe
	options Options
	members []*Subject
	loop    register.Loop

	// poses are the first channel's affine poses in the space of the mean, which lies on the lattice.
	poses    []volume.Affine
	lattice  volume.Lattice
	measures [][]quality.Measures
	// byMean is true if the template has another contrast than the members.
	byMean bool
}

// The least median correlations of one scan with the mean of the others.
const (
	// leastOutline, over the whole object, is enough to register by.
	leastOutline = 0.25
	// leastInterior, inside it, shows a common anatomy.
	leastInterior = 0.25
	// aligned, in place, leaves no doubt that scans are in one space.
	aligned = 0.75
)

// mostDisplaced bounds the share of the interior's correlation that anatomy keeps when it is a
// little out of place. Whole heads keep about a fifth, and stripped brains under half.
const mostDisplaced = 0.7

func (p *panel) fit() error {
	p.measures = make([][]quality.Measures, len(p.members))
	for i, member := range p.members {
		for _, v := range member.views {
			p.measures[i] = append(p.measures[i], p.ownMeasures(v))
		}
	}
	first, err := p.findPoses()
	if err != nil {
		return err
	}
	if err := p.settleSpace(first); err != nil {
		return err
	}
	if !first.Anatomy {
		if p.Registration != "" && !p.Template.isSet() {
			p.Means = []Mean{first.Mean}
		}
		p.InPlace = false
		return nil
	}
	p.AlignChannels = p.Extra > 0
	for channel := range p.Channels() {
		mean := first
		if channel > 0 {
			if mean, err = p.average(channel); err != nil {
				return err
			}
		}
		p.addMean(channel, mean)
	}
	return nil
}

// A trialMean is a mean, with how each member compares.
type trialMean struct {
	Mean
	// outline is the median correlation of a member with the mean of the others.
	outline float64
	target  *register.Target
	heads   []*quality.Anatomy
}

func (p *panel) addMean(channel int, mean *trialMean) {
	if !mean.Anatomy {
		p.Means = append(p.Means, Mean{})
		return
	}
	p.Means = append(p.Means, mean.Mean)
	for i, head := range mean.heads {
		p.measures[i][channel].Anatomy = head
	}
}

// findPoses sets the members' poses, and returns their mean of the first channel.
func (p *panel) findPoses() (*trialMean, error) {
	p.poses = slices.Repeat([]volume.Affine{volume.Identity()}, len(p.members))
	switch {
	case p.Template.isSet():
		return p.findTemplatePoses()
	case p.Grid.Space != nil:
		return p.findCommonPoses()
	}
	return p.registerGroup()
}

// findTemplatePoses registers the members to the user's template. Across both subjects and
// contrasts each is off by a few mm. Those errors cancel in the mean, which then stands in for the template.
func (p *panel) findTemplatePoses() (*trialMean, error) {
	target, interiors := p.Template.target(p.Step), make([]float64, len(p.members))
	p.lattice = target.Lattice
	registerAll := func() (*trialMean, error) {
		err := p.loop(len(p.members), func(i int) error {
			if v := p.members[i].views[0]; v.usable() {
				p.poses[i] = target.Register(v.Scan, register.Affine).Pose
				interiors[i] = target.Compare(v.Scan, p.poses[i]).Interior
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		return p.average(0)
	}
	mean, err := registerAll()
	if p.byMean = err == nil && len(p.members) > 2 && quality.Median(interiors) < leastInterior; !p.byMean {
		return mean, err
	}
	target = mean.target
	return registerAll()
}

// findCommonPoses tests the headers' claim that the scans are in one space.
func (p *panel) findCommonPoses() (*trialMean, error) {
	const most = 0.035 // of the head's width, in the median: about 5 mm
	p.lattice, p.InPlace = p.box(p.Grid.Space.FieldOfView(), p.Grid.Space.Center()), true
	inPlace, err := p.average(0)
	if err != nil || inPlace.outline >= aligned || p.Grid.Space.Template {
		return inPlace, err
	}
	registered, err := p.registerGroup()
	if err != nil {
		return nil, err
	}
	moves, usual := make([]float64, len(p.poses)), volume.Identity().Taking([3]float64{}, p.Grid.Space.Center())
	for i, pose := range p.poses {
		moves[i] = registered.target.Distance(registered.target.RigidPart(pose), usual)
	}
	if registered.Anatomy && quality.Median(moves) > most {
		p.InPlace = false
		return registered, nil
	}
	p.poses, p.lattice = slices.Repeat([]volume.Affine{volume.Identity()}, len(p.members)), inPlace.Lattice
	return inPlace, nil
}

func (p *panel) registerGroup() (mean *trialMean, err error) {
	p.lattice = p.box(volume.FieldOfView(p.sources()), [3]float64{})
	scans := make([]*register.Scan, len(p.members))
	for i, member := range p.members {
		scans[i] = member.views[0].Scan
	}
	if p.poses, err = register.Groupwise(scans, p.lattice, p.loop); err != nil {
		return nil, err
	}
	return p.average(0)
}

func (p *panel) sources() []volume.Lattice {
	lattices := make([]volume.Lattice, len(p.members))
	for i, member := range p.members {
		lattices[i] = member.views[0].source
	}
	return lattices
}

// box is an upright lattice with voxels of the recipe's step, or the scans' own if those are larger.
func (p *panel) box(extent, center [3]float64) volume.Lattice {
	const fewest, most = 4, 128
	finest := make([]float64, len(p.members))
	for i, source := range p.sources() {
		mm := source.Spacing()
		finest[i] = slices.Min(mm[:])
	}
	var shape [3]int
	var voxel [3]float64
	for i, mm := range extent {
		shape[i] = min(max(int(math.Round(mm/max(p.Step, quality.Median(finest)))), fewest), most)
		voxel[i] = mm / float64(shape[i])
	}
	return volume.Upright(shape, voxel, center)
}

// average makes one channel's mean, and compares each member with it.
func (p *panel) average(channel int) (*trialMean, error) {
	// leftOut members are compared with the mean of the others, since a scan correlates with its own share of a mean.
	const leftOut = 5
	n := len(p.members)
	scans, poses := make([]*register.Scan, n), slices.Clone(p.poses)
	err := p.loop(n, func(i int) error {
		views := p.members[i].views
		if scans[i] = views[channel].Scan; channel > 0 {
			poses[i] = p.alignChannel(views[0], views[channel], true).Mul(poses[i])
		}
		return nil
	})
	average, failure := register.NewAverage(scans, poses, p.lattice, p.loop)
	if err := cmp.Or(err, failure); err != nil {
		return nil, err
	}
	mean := &trialMean{target: average.Target(), heads: make([]*quality.Anatomy, n)}
	mean.Stored = Stored{p.lattice, mean.target.Data}
	correlations := make([]float64, n)
	err = p.loop(n, func(i int) error {
		if p.members[i].views[channel].usable() {
			mean.heads[i] = quality.Reference{Mean: mean.target}.Measure(scans[i], poses[i])
			correlations[i] = mean.heads[i].Correlation
		}
		return nil
	})
	mean.Typical = quality.Median(correlations)

	ranked := seq.UpTo(n)
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(correlations[a], correlations[b]) })
	middling := ranked[max(n-leftOut, 0)/2:][:min(n, leftOut)]
	outlines, interiors, displaced := make([]float64, len(middling)), make([]float64, len(middling)), make([]float64, len(middling))
	failure = p.loop(len(middling), func(k int) error {
		if i := middling[k]; mean.heads[i] != nil {
			others := average.Target(i)
			match := others.Compare(scans[i], poses[i])
			outlines[k], interiors[k], displaced[k] = match.Correlation, match.Interior, others.Displaced(scans[i], poses[i])
		}
		return nil
	})
	interior := quality.Median(interiors)
	mean.outline, mean.Anatomy = quality.Median(outlines), interior >= leastInterior && quality.Median(displaced) < mostDisplaced*interior
	return mean, cmp.Or(err, failure)
}

// settleSpace decides whether to register, and fits the grid to the cohort's own mean if so.
func (p *panel) settleSpace(mean *trialMean) (err error) {
	switch auto := cmp.Or(p.options.Space, Auto) == Auto; {
	case p.Template.isSet():
		if p.byMean && mean.Anatomy {
			p.Template = Stored{}
		}
		return nil
	case auto && mean.Anatomy && !p.InPlace && p.Mask != volume.CommonMask:
		p.Registration = Rigid
	case len(p.members) > 1 && mean.outline < leastOutline:
		p.Registration = ""
	}
	if p.Registration == "" {
		return nil
	}
	grid := p.options.GridOptions
	grid.Space = Centered
	if p.Grid, err = volume.FitGrid(p.sources(), grid); err == nil {
		p.Grid.Center = p.Grid.CenterOn(mean.target.Volume)
	}
	return err
}

// sound lists the members that their own norms do not flag.
func (p *panel) sound() (sound []*Subject) {
	norms := normsOf(p.measures)
	for i, member := range p.members {
		if faultOf(norms, p.measures[i]) == "" {
			sound = append(sound, member)
		}
	}
	return sound
}
