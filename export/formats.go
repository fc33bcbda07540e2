package export

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages/artifact"
)

// Formats lists the formats of exported tables, which are their files'
// extensions too. The first is the default.
var Formats = []string{"parquet", "arrow", "csv", "npy"}

type tableWriter interface {
	Write(*table.Table) error
	Close() error
}

// writeTable writes one of a stage's tables to path, with the format's extension.
func writeTable(ctx context.Context, path string, output pipeline.Output, file, format string) error {
	if format == "parquet" && len(output.Axes) == 0 && amendment(output, file) == nil {
		return copyFile(path, output.Cells[0].Artifact.Path(file))
	}
	s, err := newStack(output, file)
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

// WriteTable writes one table as Parquet, Arrow or CSV, by the path's extension. The file appears whole or not at all.
func WriteTable(path string, t *table.Table) error {
	draft := filepath.Join(filepath.Dir(path), ".dcid-"+rand.Text())
	defer os.Remove(draft)
	err := createFile(draft, func(f *os.File) error {
		w := newTableWriter(f, strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
		return errors.Join(w.Write(t), w.Close(), f.Sync())
	})
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return os.Rename(draft, path)
}

func newTableWriter(f *os.File, format string) tableWriter {
	if format == "arrow" {
		return table.NewIPCWriter(f)
	}
	return newStreamWriter(f, format)
}

func newStreamWriter(w io.Writer, format string) tableWriter {
	if format == "csv" {
		return table.NewCSVWriter(w)
	}
	return table.NewParquetWriter(w)
}

// LoadLine is the Python that opens an exported table, from the export folder.
// It needs numpy as np and pandas as pd.
func LoadLine(stage, file, format string) string {
	path := stage + "/" + strings.TrimSuffix(file, tableExtension) + "." + format
	switch {
	case format == "npy" && file == artifact.FeaturesFile:
		return fmt.Sprintf("np.load(%q)", path)
	case format == "npy":
		return fmt.Sprintf("pd.DataFrame(np.load(%q))", path)
	case format == "csv":
		return fmt.Sprintf(`pd.read_csv(%q, dtype={"id": str})`, path)
	case format == "arrow":
		return fmt.Sprintf("pd.read_feather(%q)", path)
	default:
		return fmt.Sprintf("pd.read_parquet(%q)", path)
	}
}
