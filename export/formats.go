package export

import (
	"context"
	"os"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
)

// Formats lists the formats of exported tables, which are their files'
// extensions too. The first is the default.
var Formats = []string{"parquet", "arrow", "csv", "npy"}

type tableWriter interface {
	Write(*table.Table) error
	Close() error
}

// writeTable writes one stored table of the cells to path, with the format's
// extension. The amender may be nil.
func writeTable(ctx context.Context, path, file string, cells []pipeline.Cell, format string, amender Amender) error {
	var amend func(*table.Table) *table.Table
	if amender != nil {
		amend = amender.AmendTable(file)
	}
	if format == "parquet" && len(cells[0].Values) == 0 && amend == nil {
		return copyFile(path, cells[0].Artifact.Path(file))
	}
	s, err := newStack(file, cells, amend)
	if err != nil {
		return err
	}
	base := strings.TrimSuffix(path, tableExtension)
	if format == "npy" {
		return writeArrays(ctx, base, s)
	}
	return createFile(base+"."+format, func(f *os.File) error {
		w := newTableWriter(f, format)
		if err := s.each(ctx, w.Write); err != nil {
			return err
		}
		return w.Close()
	})
}

func newTableWriter(f *os.File, format string) tableWriter {
	switch format {
	case "arrow":
		return table.NewIPCWriter(f)
	case "csv":
		return table.NewCSVWriter(f)
	default:
		return table.NewParquetWriter(f)
	}
}
