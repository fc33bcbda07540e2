// Package export copies a run's results out of the store into a folder, with
// each table stacked over the sweep and in the format that was asked for.
//
// The folder shows one run at a time, and keeps the earlier ones out of sight. An
// index lists the files that were written, and no other file is ever replaced or removed.
package export

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dcid/dcid/internal/parallel"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
	"github.com/dcid/dcid/stages/artifact"
)

// version is raised whenever the same results come to give other files.
const version = "2"

// A Request is all that one run exports.
type Request struct {
	// Dir is the export folder, which is made if need be.
	Dir string
	// Format is one of [Formats].
	Format string
	// Outputs go to Dir/STAGE.
	Outputs []pipeline.Output
	// Files are further contents, by their paths in Dir with forward slashes.
	Files map[string][]byte
	// Bundles are further files that take time to make.
	Bundles []Bundle
	// Log names the one of Files, if any, that differs each time the same results are
	// exported. If only that differs, and Identity does not, it is the same run.
	Log      string
	Identity store.Digest
	// Inputs are the paths of the files that the run read. Those that the last run exported stay in place.
	Inputs []string
	// Replaced, if not nil, is told the number of an earlier run that was put away.
	Replaced func(run int)
}

// A Bundle is some files that are made only if the folder lacks them.
type Bundle struct {
	// Origin is the hash of all that the files follow from.
	Origin store.Digest
	// Files makes the contents, by their paths in the folder.
	Files func() (map[string][]byte, error)
}

// Write makes the folder hold the request's files in place of the last run's, which
// [Restore] can bring back. A stage whose files are there already costs only a stat of each.
func Write(ctx context.Context, r Request) error {
	if !slices.Contains(Formats, r.Format) {
		return fmt.Errorf("no format %q; choose from %s", r.Format, strings.Join(Formats, ", "))
	}
	if err := write(ctx, r); err != nil {
		return fmt.Errorf("exporting to %s: %w", r.Dir, err)
	}
	return nil
}

func write(ctx context.Context, r Request) error {
	f, err := openFolder(ctx, r.Dir)
	if err != nil {
		return err
	}
	defer f.close()

	stages := make([][]entry, len(r.Outputs))
	err = parallel.For(ctx, runtime.GOMAXPROCS(0), len(stages), func(_, i int) (err error) {
		stages[i], err = prepareStage(ctx, f, r.Outputs[i], r.Format)
		return err
	})
	if err != nil {
		return err
	}
	entries, bundles := slices.Concat(stages...), slices.Clone(r.Bundles)
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		bundles = append(bundles, Bundle{
			Origin: store.NewHash().Add(name, string(r.Files[name])).Digest(),
			Files:  func() (map[string][]byte, error) { return map[string][]byte{name: r.Files[name]}, nil },
		})
	}
	for _, bundle := range bundles {
		more, err := prepareBundle(f, bundle)
		if err != nil {
			return err
		}
		entries = append(entries, more...)
	}
	if entries, err = f.withInputs(entries, r.Inputs); err != nil {
		return err
	}
	next := index{Format: indexFormat, Run: f.last.Run, Time: time.Now(), Identity: r.Identity, Files: entries}
	if !f.last.sameRun(next, r.Log) {
		next.Run = f.lastNumber() + 1
	}
	if err := f.replace(next); err != nil {
		return err
	}
	if r.Replaced != nil && f.last.Run != next.Run && len(f.last.Files) > 0 {
		r.Replaced(f.last.Run)
	}
	return nil
}

// prepareStage finds a stage's files in the folder, or else drafts them.
func prepareStage(ctx context.Context, f *folder, output pipeline.Output, format string) ([]entry, error) {
	origin := originOf(output, format)
	if entries, ok := f.intact(origin); ok || len(output.Cells) == 0 {
		return entries, nil
	}
	dir, err := f.draftPath(output.Stage)
	if err != nil {
		return nil, err
	}
	if err := writeStage(ctx, dir, output, format); err != nil {
		return nil, fmt.Errorf("%s: %w", output.Stage, err)
	}
	return f.drafted(output.Stage, origin)
}

func prepareBundle(f *folder, bundle Bundle) ([]entry, error) {
	if entries, ok := f.intact(bundle.Origin); ok {
		return entries, nil
	}
	files, err := bundle.Files()
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(files)) {
		e, err := f.draft(name, files[name], bundle.Origin)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// originOf is the hash of all that a stage's files follow from.
func originOf(output pipeline.Output, format string) store.Digest {
	hash := store.NewHash().Add(version, format, output.Stage).Add(output.Axes...)
	for _, cell := range output.Cells {
		hash.Add(cell.Artifact.Kind(), cell.Artifact.Digest().String())
		if comparison, ok := artifact.As[artifact.Comparison](cell.Artifact.Input()); ok {
			hash.Add(comparison.Stages()) // Its picture names them.
		}
		for _, v := range cell.Values {
			hash.Add(fmt.Sprintf("%T %[1]v", v.Value))
		}
	}
	return hash.Digest()
}
