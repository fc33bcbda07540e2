package artifact

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
	"github.com/dcid/dcid/trainer/onnx"
)

const (
	// NetworkExport is a network as an ONNX model. See [ExportsNetwork].
	NetworkExport = "network.onnx"
	// TargetProperty is the entry of that model's metadata that has the network's [Scale], in JSON.
	TargetProperty = "target"
	// TargetsProperty takes its place in a model of several targets, and has a list.
	TargetsProperty = "targets"
)

// ExportsNetwork writes the [NetworkExport] of a kind that makes a [Network], and embeds it in its settings.
type ExportsNetwork struct{}

// Export implements [pipeline.Exporter].
func (ExportsNetwork) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	return ExportMember(ctx, a, "", dir)
}

// ExportMember exports the network whose files' names have a prefix, under a name with that prefix.
func ExportMember(ctx context.Context, a *pipeline.Artifact, prefix, dir string) error {
	p, err := readPredictor(ctx, a, prefix)
	if err != nil {
		return err
	}
	return writeExport(&p.Network, p.Spec.Forward, TargetProperty, p.Target, filepath.Join(dir, prefix+NetworkExport))
}

// ExportJoint writes the [NetworkExport] of a model of several targets. f gives its features, and then each target's outputs.
func ExportJoint(n *arch.Network, f nn.Function, targets []Scale, dir string) error {
	return writeExport(n, func(s nn.Scope, x *nn.Node) (features, outputs *nn.Node) {
		all := f(s, x, nil)
		first := nn.Channels(all)
		for _, y := range targets {
			first -= y.Outputs()
		}
		return nn.Columns(all, 0, first), nn.Columns(all, first, nn.Channels(all))
	}, TargetsProperty, targets, filepath.Join(dir, NetworkExport))
}

// writeExport stores a value as JSON under a property of the model's metadata.
func writeExport(n *arch.Network, forward func(nn.Scope, *nn.Node) (features, outputs *nn.Node), property string, value any, path string) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	model, err := onnx.ExportFunction(n, forward, map[string]string{property: string(text)})
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return os.WriteFile(path, model, 0o666)
}
