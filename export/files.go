package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/suggest"
)

// A Locator is a kind's settings that know when one of its exports is in the store as it is.
type Locator interface {
	// Locate gives the export's path, or "" if it must be written. It is called on empty settings.
	Locate(a *pipeline.Artifact, file string) string
}

// Files lists the files that a stage can give, each with its path in the store if it
// is there whole, and else with "". A table of a sweep is not: it is stacked first.
func Files(output pipeline.Output) map[string]string {
	files := map[string]string{}
	for _, cell := range output.Cells {
		for _, name := range cell.Artifact.Exports() {
			if files[name] = ""; len(output.Axes) == 0 && amendment(output, name) == nil {
				files[name] = cell.Artifact.Path(name)
			}
		}
	}
	if _, writes := output.Kind.Settings.(pipeline.Exporter); !writes || len(output.Cells) == 0 {
		return files
	}
	for _, name := range output.Kind.Exports {
		if _, stored := files[name]; stored || strings.Contains(name, "*") || path.Ext(name) == tableExtension || path.Ext(name) == ".json" {
			continue
		}
		files[name] = ""
		if locator, ok := output.Kind.Settings.(Locator); ok && len(output.Cells) == 1 {
			files[name] = locator.Locate(output.Cells[0].Artifact, name)
		}
	}
	return files
}

// FindFile gives the name of the stage's file that has this name, with or without its extension.
func FindFile(output pipeline.Output, name string) (string, error) {
	var names []string
	for file := range Files(output) {
		names = append(names, file)
	}
	slices.Sort(names)
	for _, file := range slices.Concat(names, output.Kind.Exports) {
		if stem, _, _ := strings.Cut(file, "."); name == file || name == stem {
			return file, nil
		}
	}
	return "", fmt.Errorf("%s: %w", output.Stage, suggest.Unknown("file", name, names))
}

// IsTable reports whether a stage's file is a table, which is stacked over a sweep and can change its format.
func IsTable(output pipeline.Output, file string) bool { return slices.Contains(Tables(output), file) }

// StreamTable writes one of a stage's tables as Parquet or CSV.
func StreamTable(ctx context.Context, w io.Writer, output pipeline.Output, file, format string) error {
	s, err := newStack(output, file)
	if err != nil {
		return err
	}
	out := newStreamWriter(w, format)
	if err := s.each(ctx, out.Write); err != nil {
		return err
	}
	return out.Close()
}

// StreamFile writes any other file of a stage that has one cell.
func StreamFile(ctx context.Context, w io.Writer, output pipeline.Output, file string) error {
	if len(output.Cells) != 1 {
		return fmt.Errorf("%s has a %s for each of %d cells; pick one by its axes: %s", output.Stage, file, len(output.Cells), strings.Join(output.Axes, ", "))
	}
	a := output.Cells[0].Artifact
	from := a.Path(file)
	if !slices.Contains(a.Exports(), file) {
		dir, err := os.MkdirTemp("", "dcid-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := a.Export(ctx, dir); err != nil {
			return err
		}
		from = filepath.Join(dir, file)
	}
	in, err := os.Open(from)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s gave no %s in this study", output.Stage, file)
	} else if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(w, in)
	return err
}
