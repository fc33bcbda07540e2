// Package prepare takes a cohort's raw scans to a network's input: it registers,
// resamples and normalises each, and measures its quality.
//
// [New] chooses a grid from the headers. [Recipe.Fit] builds the cohort's mean from
// a few scans, and settles the space. [Recipe.Place] and [Recipe.Measure] then treat
// any one subject, of the cohort or new. None of them sees a trait.
package prepare

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dcid/dcid/imaging/quality"
	"github.com/dcid/dcid/imaging/register"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/array"
)

// The spaces that scans can be put in.
const (
	Auto     = "auto"     // Common if they share one, else Rigid if they have anatomy in common, else Centered
	Common   = "common"   // by their world coordinates
	Centered = "centered" // by the middle of their foreground
	Rigid    = "rigid"    // registered by rotation and translation
	Affine   = "affine"   // registered with scaling and shear too
)

// Options are the user's settings.
type Options struct {
	// GridOptions.Space is one of the spaces above, or empty for [Auto].
	volume.GridOptions
	Labels    bool
	Normalize volume.Normalization
	// Channels is the number of scans that each subject has, if more than one.
	Channels int
	// Template is what to register to, in place of the cohort's own mean.
	Template *volume.Volume
	// Mask is the one that all scans share, and OwnMasks says that each has its own.
	Mask     *volume.Volume
	OwnMasks bool
}

// A Recipe is all that turns one subject's scans into an image. It is stored as
// JSON, with [Recipe.Parts] beside it, and is safe for concurrent use once fitted.
type Recipe struct {
	Placement
	// Means has the cohort's mean of each channel, where that is needed for
	// registration or for judging quality.
	Means []Mean `json:"means,omitempty"`
	// InPlace is true if scans are compared with the mean where their headers put them.
	InPlace bool `json:"in_place,omitempty"`
	// Norms has what is usual for each channel. See [Recipe.SetNorms].
	Norms []quality.Norms `json:"norms,omitempty"`

	prepared sync.Once
	target   *register.Target
	means    []*register.Target
}

// Placement is the part of a recipe that decides the images.
type Placement struct {
	volume.Preprocessing
	// Registration is [Rigid], [Affine] or empty.
	Registration string `json:"registration,omitempty"`
	// Step is the voxel size, in mm, at which scans are registered and measured.
	Step float64 `json:"step,omitempty"`
	// Extra is the number of channels after the first.
	Extra int `json:"extra_channels,omitempty"`
	// AlignChannels is true if those are registered to the first even where their headers say that they match.
	AlignChannels bool `json:"align_channels,omitempty"`
	// Template is the user's, at half that step. It is left out if the first of the means stands in for it.
	Template Stored `json:"template,omitzero"`
	// The mask that all scans share, if there is one.
	MaskLattice *volume.Lattice `json:"mask_lattice,omitempty"`
	MaskValues  []float32       `json:"-"`
}

// Stored is a volume whose values are kept apart from its JSON.
type Stored struct {
	Lattice volume.Lattice `json:"lattice"`
	Values  []float32      `json:"-"`
}

func (s Stored) isSet() bool { return s.Lattice.Len() > 0 }

// A Mean is the average of one channel over a few sound scans.
type Mean struct {
	Stored
	// Anatomy is true if the scans have their inner structure in common, and not just an outline.
	Anatomy bool `json:"anatomy"`
	// Typical is their median correlation with the mean.
	Typical float64 `json:"typical"`
}

// A Part is one of a recipe's volumes.
type Part struct {
	Name    string
	Lattice volume.Lattice
	Values  *[]float32
}

// MeanName is the name of the first channel's mean among the parts. The others are numbered from 2.
const MeanName = "template"

// Parts lists the volumes whose values the JSON lacks.
func (r *Recipe) Parts() (parts []Part) {
	if r.MaskLattice != nil {
		parts = append(parts, Part{"mask", *r.MaskLattice, &r.MaskValues})
	}
	if r.Template.isSet() {
		parts = append(parts, Part{"target", r.Template.Lattice, &r.Template.Values})
	}
	for channel := range r.Means {
		name := MeanName
		if channel > 0 {
			name += fmt.Sprint(channel + 1)
		}
		if mean := &r.Means[channel]; mean.isSet() {
			parts = append(parts, Part{name, mean.Lattice, &mean.Values})
		}
	}
	return parts
}

// New chooses the grid from the first channel's lattices. Unless the scans are too
// small to have anatomy, which [Recipe.NeedsFit] tells, the recipe is still to be fitted.
func New(scans []volume.Lattice, o Options) (*Recipe, error) {
	r := &Recipe{}
	r.Labels, r.Normalize, r.Extra = o.Labels, o.Normalize, max(o.Channels-1, 0)
	r.Step = register.Step(volume.FieldOfView(scans))
	if o.OwnMasks {
		r.Mask = volume.OwnMask
	} else if o.Mask != nil {
		r.Mask, r.MaskLattice, r.MaskValues = volume.CommonMask, &o.Mask.Lattice, o.Mask.Data
	}
	grid, registers := o.GridOptions, o.Space == Rigid || o.Space == Affine
	if (registers || o.Template != nil) && slices.ContainsFunc(scans, volume.Lattice.IsSlice) {
		return nil, errors.New("single slices cannot be registered; leave out space and template")
	}
	if registers {
		r.Registration, grid.Space = o.Space, Centered
	}
	if o.Template != nil {
		if err := r.setTemplate(o.Template, scans); err != nil {
			return nil, err
		}
		scans, grid.Space = []volume.Lattice{o.Template.Lattice}, Common
	}
	var err error
	if r.Grid, err = volume.FitGrid(scans, grid); err == nil && o.Mask != nil && r.Grid.Space == nil {
		err = ErrMaskNeedsSpace
	}
	return r, err
}

// ErrMaskNeedsSpace says that a common mask has no place.
var ErrMaskNeedsSpace = errors.New("one mask cannot fit scans that share no space; give the template that it belongs to, give each scan its own mask, or set space: common if they are registered")

// ErrTemplate is wrapped by every complaint about the user's template.
var ErrTemplate = errors.New("the template cannot be used")

func (r *Recipe) setTemplate(template *volume.Volume, scans []volume.Lattice) error {
	const most = 4
	volume.ZeroNonFinite(template.Data)
	shrunk := template.Shrunk(r.Step / 2)
	own, usual := template.FieldOfView(), volume.FieldOfView(scans)
	switch ratio := slices.Max(own[:]) / slices.Max(usual[:]); {
	case template.IsSlice():
		return fmt.Errorf("%w: it is a single slice", ErrTemplate)
	case ratio > most || ratio < 1.0/most:
		return fmt.Errorf("%w: its field of view is %.3g mm, and the scans' %.3g mm; check its units", ErrTemplate, own, usual)
	case register.NewScan(shrunk, r.Step).Blank():
		return fmt.Errorf("%w: it is blank", ErrTemplate)
	}
	if r.Template = (Stored{shrunk.Lattice, shrunk.Data}); r.Registration == "" {
		r.Registration = Rigid
	}
	return nil
}

// Channels is the number of scans that a subject has.
func (r *Recipe) Channels() int { return 1 + r.Extra }

// Shape is an image's spatial axes, then its channels.
func (r *Recipe) Shape() []int { return append(r.Grid.ImageShape(), r.Channels()) }

// Space names where the scans are put.
func (r *Recipe) Space() string {
	switch {
	case r.Registration != "":
		return r.Registration
	case r.Grid.Space != nil:
		return Common
	}
	return Centered
}

// HasAnatomy reports whether a channel's scans are compared with their mean.
func (r *Recipe) HasAnatomy(channel int) bool {
	return channel < len(r.Means) && r.Means[channel].Anatomy
}

// Check refuses a stored recipe whose parts do not fit together.
func (r *Recipe) Check() error {
	sound := r.Extra >= 0 && r.Step >= 0 && (r.Step > 0 || r.Extra == 0 && r.Means == nil && r.Registration == "") &&
		(r.Norms == nil || len(r.Norms) == r.Channels()) && len(r.Means) <= r.Channels() &&
		(r.Registration == "" || r.Template.isSet() || len(r.Means) > 0 && r.Means[0].isSet())
	for _, mean := range r.Means {
		sound = sound && (!mean.Anatomy || mean.isSet())
	}
	for _, part := range r.Parts() {
		sound = sound && slices.Min(part.Lattice.Shape[:]) > 0 && len(*part.Values) == part.Lattice.Len() && part.Lattice.Check() == nil
	}
	if !sound {
		return errors.New("its preprocessing is inconsistent")
	}
	return r.Grid.Check()
}

// targets are what the first channel is registered to, and each channel's mean. Either may be nil.
func (r *Recipe) targets() (target *register.Target, means []*register.Target) {
	r.prepared.Do(func() {
		r.means = make([]*register.Target, r.Channels())
		for channel, mean := range r.Means {
			r.means[channel] = mean.target(r.Step)
		}
		if r.target = r.Template.target(r.Step); r.target == nil {
			r.target = r.means[0]
		}
	})
	return r.target, r.means
}

func (s Stored) target(step float64) *register.Target {
	if !s.isSet() {
		return nil
	}
	return register.NewTarget(register.NewDetailedScan(&volume.Volume{Lattice: s.Lattice, Data: s.Values}, step))
}

// MarshalBinary gives the JSON on one line, then the values of the parts.
func (r *Recipe) MarshalBinary() ([]byte, error) {
	data, err := json.Marshal(r)
	data = append(data, '\n')
	for _, part := range r.Parts() {
		data = append(data, array.AsBytes(*part.Values)...)
	}
	return data, err
}

// UnmarshalBinary fills an empty recipe.
func (r *Recipe) UnmarshalBinary(data []byte) error {
	text, data, _ := bytes.Cut(data, []byte{'\n'})
	if err := json.Unmarshal(text, r); err != nil {
		return err
	}
	for _, part := range r.Parts() {
		*part.Values = make([]float32, min(part.Lattice.Len(), len(data)/4))
		data = data[copy(array.AsBytes(*part.Values), data):]
	}
	return r.Check()
}

// ForImages is the recipe less what only judges quality. Two recipes for which it is the same give the same images.
func (r *Recipe) ForImages() *Recipe {
	less := &Recipe{Placement: r.Placement}
	if r.Registration != "" && !r.Template.isSet() && len(r.Means) > 0 {
		less.Means = r.Means[:1]
	}
	return less
}
