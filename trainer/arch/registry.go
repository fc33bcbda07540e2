package arch

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dcid/dcid/trainer/nn"
)

// An Architecture is a function from images to features. Every network adds a linear head to it.
type Architecture struct {
	// Name is what a manifest gives as `model`.
	Name string
	// Version is part of the key of every training that uses the architecture, and
	// is stored with its weights. Start at 1, and raise it whenever Build computes
	// something else. It is 0 for the built-in ones, which their kinds' versions cover.
	Version int
	// Axes is 2 for pictures, 3 for volumes, or 0 for both.
	Axes int
	// Build takes a batch of images, and returns a matrix of spec.Features columns.
	// The layers that it names with [nn.Scope.Mark] can be extracted and explained.
	Build func(s nn.Scope, x *nn.Node, spec Spec) *nn.Node
	// Offset is where the centre of a convolution's first window lies in its input, in
	// pixels: 0 for centred filters. It aligns Grad-CAM's maps with the image.
	Offset float64
}

var registry struct {
	sync.RWMutex
	all []Architecture
}

func init() {
	registry.all = []Architecture{
		{Name: "encoder2d", Axes: 2, Build: encoder2d, Offset: 1.5},
		{Name: "resnet2d", Axes: 2, Build: resnet},
		{Name: "cnn2d", Axes: 2, Build: cnn2d, Offset: 1.5},
		{Name: "cnn3d", Axes: 3, Build: cnn3d},
		{Name: "mobilenet3d", Axes: 3, Build: mobilenet3d},
		{Name: "resnet3d", Axes: 3, Build: resnet},
		{Name: Linear, Build: linear},
	}
}

// Register adds an architecture. Call it before the command line starts. It panics
// if the name is taken, or if the name, the version or Build is missing.
func Register(a Architecture) {
	registry.Lock()
	defer registry.Unlock()
	if a.Name == "" || a.Version < 1 || a.Build == nil {
		panic(fmt.Sprintf("arch: the architecture %q needs a Name, a Version of at least 1 and a Build", a.Name))
	}
	if slices.ContainsFunc(registry.all, func(b Architecture) bool { return b.Name == a.Name }) {
		panic(fmt.Sprintf("arch: the architecture %q is registered twice", a.Name))
	}
	registry.all = append(registry.all, a)
}

// Names lists the built-in architectures, and then the registered ones.
func Names() (names []string) {
	registry.RLock()
	defer registry.RUnlock()
	for _, a := range registry.all {
		names = append(names, a.Name)
	}
	return names
}

// Lookup finds an architecture by its name.
func Lookup(name string) (Architecture, error) {
	names := Names()
	i := slices.Index(names, name)
	if i < 0 {
		return Architecture{}, fmt.Errorf("this program has no architecture %q, only %s; use the program that registered it", name, strings.Join(names, ", "))
	}
	registry.RLock()
	defer registry.RUnlock()
	return registry.all[i], nil
}
