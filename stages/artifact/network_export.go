package artifact

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer/onnx"
)

const (
	// NetworkExport is a network as an ONNX model. See [ExportsNetwork].
	NetworkExport = "network.onnx"
	// TargetProperty is the entry of that model's metadata that has the network's [Scale], in JSON.
	TargetProperty = "target"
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
	target, err := json.Marshal(p.Target)
	if err != nil {
		return err
	}
	model, err := onnx.Export(&p.Network, map[string]string{TargetProperty: string(target)})
	if err != nil {
		return fmt.Errorf("%s: %w", prefix+NetworkExport, err)
	}
	return os.WriteFile(filepath.Join(dir, prefix+NetworkExport), model, 0o666)
}
