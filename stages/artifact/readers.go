package artifact

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/arch"
)

// Readers are the networks that a [Shared] has learned itself. Each has one output, which is a
// reading for [analysis.Shared.FromImage]. Most fits have none.
type Readers []arch.Network

// ReaderTap is where a reader's value is taken.
var ReaderTap = arch.Tap{Layer: arch.OutputLayer}

func readerPrefix(i int) string { return fmt.Sprint("reader", i+1, "-") }

// Write adds the readers to an artifact of [SortShared].
func (r Readers) Write(job *pipeline.Job) error {
	for i, network := range r {
		if err := (&Predictor{Network: network}).write(job, readerPrefix(i)); err != nil {
			return err
		}
	}
	return nil
}

// Readers gives the fit's own networks.
func (s Shared) Readers(ctx context.Context) (all Readers, err error) {
	for s.Artifact().Has(readerPrefix(len(all)) + networkFile) {
		p, err := readPredictor(ctx, s.Artifact(), readerPrefix(len(all)))
		if err != nil {
			return nil, err
		}
		all = append(all, p.Network)
	}
	return all, nil
}

// Read has a column for each reader, and a row for each of a set's rows. It is nil if there are no readers.
func (r Readers) Read(ctx context.Context, device *trainer.Device, set images.Set, rows []int) (*mat.Dense, error) {
	var columns []*mat.Dense
	for i := range r {
		var values []float32
		if err := device.Extract(ctx, &r[i], ReaderTap, set, rows, trainer.Collect(&values)); err != nil {
			return nil, err
		}
		columns = append(columns, analysis.FromFloat32(values, len(rows)))
	}
	if columns == nil {
		return nil, nil //nolint:nilnil // a matrix without columns
	}
	return analysis.SideBySide(columns...), nil
}
