package prepare

import (
	"errors"
	"slices"

	"github.com/dcid/dcid/imaging/register"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
)

// A Reader opens the scan of one of a subject's channels for the time of a call.
type Reader func(channel int, use func(volume.Source) error) error

// A Subject is one subject's scans, as far as they have been prepared.
type Subject struct {
	// Values is the image, row-major and with the channels last. [Recipe.Look] leaves it nil.
	Values []float32
	// Poses has the map from the grid's world to that of each channel's scan.
	Poses []volume.Affine

	views []view
	// fitted is the first channel's affine pose, if it was registered.
	fitted *volume.Affine
}

// A view is a small copy of one scan, with what only the whole scan could tell.
type view struct {
	*register.Scan
	source volume.Lattice
	finite float64
	// masked is true if the common mask left nothing of it.
	masked bool
	// fromFirst maps the world of the subject's first channel to this one's.
	fromFirst volume.Affine
}

// look makes a scan's view. It also gives the scan with 0 for what is not finite, which it holds whole only if there is such.
func (r *Recipe) look(src volume.Source) (volume.Source, view, error) {
	v, err := r.newView(src)
	if err != nil || v.finite == 1 {
		return src, v, err
	}
	scan, err := volume.Load(src)
	if err != nil {
		return nil, view{}, err
	}
	finite := 1 - float64(volume.ZeroNonFinite(scan.Data))/float64(len(scan.Data))
	v, err = r.newView(scan.Source())
	v.finite = finite
	return scan.Source(), v, err
}

// newView counts only the small copy's finite values.
func (r *Recipe) newView(src volume.Source) (view, error) {
	step := r.Step
	if step == 0 { // A model of format 1 has none.
		step = register.Step(src.Lattice().FieldOfView())
	}
	// A mean of many heads has no finer detail to register by. A template or another channel may.
	newScan, voxel := register.NewScan, step
	if r.Template.isSet() || r.Extra > 0 {
		newScan, voxel = register.NewDetailedScan, step/2
	}
	shrunk, err := volume.Shrink(src, voxel)
	if err != nil {
		return view{}, err
	}
	finite := 1 - float64(volume.ZeroNonFinite(shrunk.Data))/float64(len(shrunk.Data))
	return view{Scan: newScan(shrunk, step), source: src.Lattice(), finite: finite, fromFirst: volume.Identity()}, nil
}

// usable reports whether there is anything to register.
func (v view) usable() bool { return !v.Blank() && !v.IsSlice() }

// Look reads only as much of a subject as [Recipe.Fit] needs.
func (r *Recipe) Look(read Reader) (*Subject, error) {
	s := &Subject{views: make([]view, r.Channels())}
	for channel := range s.views {
		err := read(channel, func(src volume.Source) (err error) {
			_, s.views[channel], err = r.look(src)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Place makes a subject's image. Each scan is interpolated once, however many poses
// are chained. The subject's own mask, if it has one, is in the first channel's world.
func (r *Recipe) Place(read Reader, mask *volume.Volume) (*Subject, error) {
	s := &Subject{}
	for channel := range r.Channels() {
		err := read(channel, func(src volume.Source) error {
			image, err := r.placeChannel(s, src, mask)
			if err == nil {
				s.add(image, r.Channels())
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Subject) add(image volume.Image, channels int) {
	channel := len(s.Poses)
	if s.Poses = append(s.Poses, image.Pose); channels == 1 {
		s.Values = image.Values
		return
	}
	if channel == 0 {
		s.Values = make([]float32, channels*len(image.Values))
	}
	for i, x := range image.Values {
		s.Values[i*channels+channel] = x
	}
}

// placeChannel adds the view of the subject's next channel, and returns its image.
func (r *Recipe) placeChannel(s *Subject, src volume.Source, mask *volume.Volume) (volume.Image, error) {
	first := len(s.views) == 0
	if first && r.Registration == "" && r.Grid.Shares(src.Lattice()) {
		if image, ok, err := r.stream(s, src); ok || err != nil {
			return image, err
		}
	}
	src, v, err := r.look(src)
	if err != nil {
		return volume.Image{}, err
	}
	pose := volume.Identity()
	if !first {
		v.fromFirst = r.alignChannel(s.views[0], v, r.AlignChannels)
		pose = v.fromFirst.Mul(s.Poses[0])
	} else if r.Registration != "" {
		pose = r.register(s, v)
	}
	if r.Mask == volume.CommonMask {
		mask = &volume.Volume{Lattice: r.MaskLattice.Moved(pose), Data: r.MaskValues}
	} else if mask != nil {
		mask = &volume.Volume{Lattice: mask.Moved(v.fromFirst), Data: mask.Data}
	}
	image, err := r.resample(src, mask, pose, !first || r.Registration != "")
	if v.masked = r.Mask == volume.CommonMask && errors.Is(err, volume.ErrEmptyMask); v.masked {
		image, err = volume.Image{Values: make([]float32, array.Len(r.Grid.Shape[:])), Pose: pose}, nil
	}
	s.views = append(s.views, v)
	return image, err
}

// resample puts a finite scan on the grid: in a pose, if that is known.
func (r *Recipe) resample(src volume.Source, mask *volume.Volume, pose volume.Affine, known bool) (volume.Image, error) {
	if known && mask == nil {
		if image, ok, err := r.Stream(src, pose); ok || err != nil {
			return image, err
		}
	}
	scan, err := volume.Load(src)
	switch {
	case err != nil:
		return volume.Image{}, err
	case known:
		return r.ApplyAt(scan, mask, pose)
	}
	return r.Apply(scan, mask)
}

// stream is the quick way for a scan in the common space. Where the image shows as
// much as the view needs, the view is made from it and the scan is read only once.
func (r *Recipe) stream(s *Subject, src volume.Source) (volume.Image, bool, error) {
	image, ok, err := r.Stream(src, volume.Identity())
	if !ok {
		return image, false, err
	}
	lattice, from := r.Grid.Lattice(), src.Lattice()
	if slices.Max(r.Grid.Voxel[:]) <= r.Step && volume.SameBox(lattice, from) {
		src = (&volume.Volume{Lattice: lattice, Data: image.Values}).Source()
	}
	v, err := r.newView(src)
	v.source, v.finite = from, 1
	s.views = append(s.views, v)
	return image, true, err
}

// register finds the first channel's pose. The fit is always affine, and a rigid pose
// is taken from it: fitted directly, a head of another size would cling to one side.
func (r *Recipe) register(s *Subject, v view) volume.Affine {
	target, _ := r.targets()
	if !v.usable() {
		return volume.Identity().Taking(r.Grid.Center, v.Center())
	}
	fitted := target.Register(v.Scan, register.Affine).Pose
	if s.fitted = &fitted; r.Registration == Rigid {
		return target.RigidPart(fitted)
	}
	return fitted
}

// alignChannel maps the first channel's world to another's. The headers stand where
// the two have too little in common to tell, and in a common space that they bear out.
func (r *Recipe) alignChannel(first, other view, always bool) volume.Affine {
	const telling, negligible = 0.12, 0.015
	common := r.Registration == "" && r.Grid.Shares(first.source) && r.Grid.Shares(other.source)
	if !first.usable() || !other.usable() || common && r.Grid.Trusted || !always && (common || volume.SameBox(first.source, other.source)) {
		return volume.Identity()
	}
	target := register.NewTarget(first.Scan)
	fit := target.Register(other.Scan, register.Rigid)
	if !(fit.Similarity >= telling) || common && target.Distance(fit.Pose, volume.Identity()) < negligible {
		return volume.Identity()
	}
	return fit.Pose
}
