package artifact

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// recordValues is the size of one Arrow record batch, and so of what is held in memory.
const recordValues = 1 << 22

// StreamFeatures stores what a network emits for each of the ids, as numbered columns after a prefix.
func StreamFeatures(job *pipeline.Job, ids []string, prefix string, columns int, run func(emit func(values []float32) error) error) error {
	file, err := os.Create(job.Path(FeaturesFile))
	if err != nil {
		return err
	}
	w := &featureWriter{parquet: table.NewParquetWriter(file), ids: ids, prefix: prefix, columns: columns}
	progress := job.Progress(int64(len(ids)), "images")
	err = run(func(values []float32) error {
		progress.Add(int64(len(values) / columns))
		return w.add(values)
	})
	if err == nil {
		err = w.parquet.Close()
	}
	return errors.Join(err, file.Close())
}

// A featureWriter gathers rows into record batches of one size, whatever size they come in.
type featureWriter struct {
	parquet *table.ParquetWriter
	ids     []string // of the rows that are not written yet
	prefix  string
	columns int
	pending []float32
}

func (w *featureWriter) add(values []float32) error {
	if at := slices.IndexFunc(values, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }); at >= 0 {
		return fmt.Errorf("the network gives %v for the image %s: check that it is finite and scaled like the training images",
			values[at], w.ids[(len(w.pending)+at)/w.columns])
	}
	w.pending = append(w.pending, values...)
	for {
		rows := min(len(w.ids), max(1024, recordValues/w.columns))
		if rows == 0 || len(w.pending) < rows*w.columns {
			return nil
		}
		record := table.New(table.FromRows(w.pending[:rows*w.columns], w.columns, w.prefix, table.Float32)...)
		if err := w.parquet.Write(record.Prepend(table.Text(table.ID, w.ids[:rows]))); err != nil {
			return err
		}
		w.ids, w.pending = w.ids[rows:], slices.Delete(w.pending, 0, rows*w.columns)
	}
}
