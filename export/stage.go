package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

const tableExtension = ".parquet"

// writeStage writes a stage's files into dir. In a sweep each table is stacked,
// and other files go into a folder for each cell.
func writeStage(ctx context.Context, dir string, output pipeline.Output, format string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i, cellDir := range cellFolders(output.Cells) {
		if err := writeOtherFiles(ctx, filepath.Join(dir, cellDir), output.Cells[i].Artifact); err != nil {
			return err
		}
	}
	for _, name := range Tables(output) {
		if err := writeTable(ctx, filepath.Join(dir, name), output, name, format); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// Tables lists the stored tables that a stage exports.
func Tables(output pipeline.Output) []string {
	var tables []string
	for _, cell := range output.Cells {
		for _, name := range cell.Artifact.Exports() {
			if filepath.Ext(name) == tableExtension && !slices.Contains(tables, name) {
				tables = append(tables, name)
			}
		}
	}
	return tables
}

func writeOtherFiles(ctx context.Context, dir string, a *pipeline.Artifact) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := a.Export(ctx, dir); err != nil {
		return err
	}
	for _, name := range a.Exports() {
		if filepath.Ext(name) != tableExtension {
			if err := copyFile(filepath.Join(dir, name), a.Path(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFile(to, from string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	return createFile(to, func(out *os.File) error {
		_, err := io.Copy(out, in)
		return err
	})
}

func createFile(path string, write func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(f), f.Close())
}

// cellFolders names a folder for each cell, such as roi=GM,seed=1, that is one
// name on every file system. Outside a sweep the name is empty.
func cellFolders(cells []pipeline.Cell) []string {
	const longest = 120
	names, taken := make([]string, len(cells)), map[string]bool{}
	for i, cell := range cells {
		var pairs []string
		for _, v := range cell.Values {
			pairs = append(pairs, url.QueryEscape(v.Axis)+"="+valueInName(fmt.Sprint(v.Value)))
		}
		name := strings.Join(pairs, ",")
		// Windows drops a final dot, and it and macOS ignore case.
		if len(name) > longest || strings.HasSuffix(name, ".") || taken[strings.ToLower(name)] {
			name = fmt.Sprintf("%.*s-%.12s", longest, name, store.Sum(fmt.Appendf(nil, "%#v", cell.Values)))
		}
		names[i], taken[strings.ToLower(name)] = name, true
	}
	return names
}

var notInName = regexp.MustCompile(`[^\w.+-]+`)

// valueInName writes {z: scale, p: hue} as z-scale+p-hue and [Sex, ICV] as Sex+ICV, and escapes any other value.
func valueInName(value string) string {
	if !strings.HasPrefix(value, "{") && !strings.HasPrefix(value, "[") {
		return url.QueryEscape(value)
	}
	plain := strings.NewReplacer(": ", "-", ", ", "+", "{", "", "}", "", "[", "", "]", "", `"`, "").Replace(value)
	return notInName.ReplaceAllString(plain, "_")
}
