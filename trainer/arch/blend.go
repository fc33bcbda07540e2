package arch

import (
	"fmt"

	"github.com/dcid/dcid/trainer/nn"
)

// A Blend says that a network is several of its architecture, beside a linear map of the
// voxels. The members' features and that map's outputs stand side by side, and the network's
// features and its outputs are each a linear layer on them. Its inner layers are the first member's.
type Blend struct {
	Members int  `json:"members"`
	Linear  bool `json:"linear"`
}

const maxMembers = 100

// The scopes of the linear layers that follow an architecture.
const (
	// HeadScope gives the outputs.
	HeadScope = "head"
	// LinearScope is a blend's map of the voxels.
	LinearScope = "blend/linear"
	// BlendScope gives a blend's features.
	BlendScope = "blend/features"
)

// MemberScope holds the weights of a blend's member, counted from 0.
func MemberScope(member int) string { return fmt.Sprint("blend/member", member+1) }

func (spec Spec) forwardBlend(s nn.Scope, x *nn.Node) (features, outputs *nn.Node) {
	var parts []*nn.Node
	for member := range spec.Blend.Members {
		scope := s.In(MemberScope(member))
		parts = append(parts, spec.Encode(scope, x))
		if layers := scope.TakeLayers(); member == 0 {
			for _, layer := range layers {
				s.Mark(layer.Name, layer.Output)
			}
		}
	}
	if spec.Blend.Linear {
		parts = append(parts, s.In(LinearScope).Linear(nn.Flatten(x), spec.Outputs))
	}
	joined := nn.SideBySide(parts...)
	return s.Mark(FeaturesLayer, s.In(BlendScope).Linear(joined, spec.Features)), s.Mark(OutputLayer, s.In(HeadScope).Linear(joined, spec.Outputs))
}
