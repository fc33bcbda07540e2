package stages

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/model"
	"github.com/dcid/dcid/trainer/attribution"
)

// Export writes the model file, if both sides' features were extracted from the same images.
func (*shared) Export(ctx context.Context, a *pipeline.Artifact, dir string) error {
	features := [2]*pipeline.Artifact{a.Ref("cca").Ref("a"), a.Ref("cca").Ref("b")}
	if !features[0].Has(tapFile) || !features[1].Has(tapFile) {
		return nil
	}
	first, _ := features[0].Ref("data").Part(imagesPart)
	if second, _ := features[1].Ref("data").Part(imagesPart); first != second {
		return nil
	}
	m, err := modelOf(ctx, a, features)
	if err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, model.File))
	if err != nil {
		return err
	}
	return errors.Join(m.Write(file), file.Close())
}

func modelOf(ctx context.Context, a *pipeline.Artifact, features [2]*pipeline.Artifact) (*model.Model, error) {
	fit, err := readSharedFit(a)
	if err != nil {
		return nil, err
	}
	verdict, err := table.ReadParquet(a.Path(verdictFile))
	if err != nil {
		return nil, err
	}
	m := &model.Model{
		Found: numbersOf(verdict, "found")[0] == 1, Reason: columnOf(verdict, "reason").String(0),
		Sides: [2]model.Side{
			{Trait: fit.Traits[0].Label, Z: fit.FromA, Psi: fit.Psi1.Map, Readout: fit.Readout1},
			{Trait: fit.Traits[1].Label, Z: fit.FromB, Psi: fit.Psi2.Map, Readout: fit.Readout2},
		},
	}
	for i, extracted := range features {
		readout, err := readReadout(ctx, extracted)
		if err != nil {
			return nil, err
		}
		m.Sides[i].Network, m.Sides[i].Tap = *readout.Network, readout.Tap
	}
	return m, describeInput(m, features[0].Ref("data"))
}

// readReadout is the network and the layer that an extract stage took its features from.
func readReadout(ctx context.Context, features *pipeline.Artifact) (readout attribution.Readout, err error) {
	network, err := readNetwork(ctx, features.Ref("network"))
	if err != nil {
		return readout, err
	}
	readout.Network = &network.Network
	err = features.ReadJSON(tapFile, &readout.Tap)
	return readout, err
}

// describeInput follows the images back through their downsample stages, to scans or arrays.
func describeInput(m *model.Model, data *pipeline.Artifact) error {
	for ; data.Has(preprocessingFile); data = data.Ref("data") {
		var stored preprocessing
		if err := data.ReadJSON(preprocessingFile, &stored); err != nil {
			return err
		}
		if stored.Scans != nil {
			return describeScans(m, data)
		}
		m.Resizings = slices.Insert(m.Resizings, 0, *stored.Arrays)
	}
	stack, index, err := openStack(data)
	if err != nil {
		return err
	}
	defer stack.Close()
	set, err := index.Set(stack)
	if err == nil {
		m.Arrays = &model.Arrays{Layout: index.Layout, Shape: set.Shape(), Pixels: set.Type() == images.Uint8}
	}
	return err
}

func describeScans(m *model.Model, downsampled *pipeline.Artifact) error {
	places, err := readPlaces(downsampled)
	if err != nil {
		return err
	}
	cohort := make([]volume.Lattice, len(places.scans))
	for i, scan := range places.scans {
		cohort[i] = scan.Lattice
	}
	m.Scans = model.NewScans(places.Preprocessing, cohort, places.common)
	return nil
}
