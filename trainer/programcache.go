package trainer

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/nn"
)

// A programCache compiles each graph once. XLA takes longer to compile a small
// network than to train it, and the networks of a sweep are alike.
type programCache struct {
	programs sync.Map // from a stack's width and a graph's fingerprint to a func() (compute.Executable, error)
}

func (c *programCache) get(g *graph.Graph, outputs []*nn.Node, width int, compile func() (compute.Executable, error)) (compute.Executable, error) {
	once, _ := c.programs.LoadOrStore(fmt.Sprint(max(1, width), " ", fingerprint(g, outputs)), sync.OnceValues(compile))
	program, err := once.(func() (compute.Executable, error))()
	return sharedProgram{program}, err
}

// fingerprint hashes every node with its inputs, settings and shape.
func fingerprint(g *graph.Graph, outputs []*nn.Node) string {
	hash := sha256.New()
	for _, node := range g.Nodes() {
		fmt.Fprintln(hash, node)
		if constant := node.ConstantValue(); constant != nil {
			fmt.Fprintln(hash, constant.Value())
		}
	}
	for _, output := range outputs {
		fmt.Fprintln(hash, output.Id())
	}
	return string(hash.Sum(nil))
}

// A sharedProgram outlives its users.
type sharedProgram struct{ compute.Executable }

func (sharedProgram) Finalize() {}
