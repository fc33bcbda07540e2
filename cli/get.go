package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/suggest"
)

var streamFormats = []string{"csv", "parquet"}

type getOptions struct {
	engine        pipeline.Engine
	cache, format string
	cell          []string
}

func getCommand(kinds []pipeline.Kind) *cobra.Command {
	o := &getOptions{engine: pipeline.Engine{Kinds: kinds}}
	cmd := &cobra.Command{
		Use:   "get RUN [STAGE FILE]",
		Short: "Write a file of any stage of a run, from the store",
		Long: "Write a file of any stage of a run to standard output, from the store. The stage need not have been exported.\n\n" +
			"RUN is an export folder, or - for what `dcid run --json` printed. Alone, it lists the stages and their files as JSON.",
		Example: "  dcid get results/quickstart b1 features --format parquet > features.parquet",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 && len(args) != 3 {
				return fmt.Errorf("give a run, or a run, a stage and a file; there are %d arguments", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.format, "format", streamFormats[0], "the `format` of a table: "+strings.Join(streamFormats, ", "))
	flags.StringArrayVar(&o.cell, "cell", nil, "keep only the cells of a sweep with `axis=value`")
	flags.StringVar(&o.cache, "cache", "", "the store's `folder`, if it has moved since the run")
	complete(cmd, "format", choices(streamFormats...))
	return cmd
}

func (o *getOptions) run(ctx context.Context, args []string) error {
	if !slices.Contains(streamFormats, o.format) {
		return wrongCall("--format: %w", suggest.Unknown("format", o.format, streamFormats))
	}
	index, err := readIndex(args[0])
	if err != nil {
		return wrongCall("%w", err)
	}
	if o.cache != "" {
		index.Store = o.cache
	}
	if o.engine.Store, err = openStore(index.Store); err != nil {
		return err
	}
	if len(args) == 1 {
		return o.list(args[0], index)
	}
	stage, ok := index.Stages[args[1]]
	if !ok {
		return wrongCall("%w", suggest.Unknown("stage", args[1], slices.Sorted(maps.Keys(index.Stages))))
	}
	output, err := o.engine.Reopen(args[1], stage)
	if err != nil {
		return err
	}
	if output.Cells, err = o.pick(output); err != nil {
		return err
	}
	file, err := export.FindFile(output, args[2])
	if err != nil {
		return wrongCall("%w", err)
	}
	if export.IsTable(output, file) {
		return export.StreamTable(ctx, os.Stdout, output, file, o.format)
	}
	return export.StreamFile(ctx, os.Stdout, output, file)
}

func readIndex(run string) (index pipeline.Index, err error) {
	var text []byte
	if run == standardInput {
		text, err = io.ReadAll(os.Stdin)
	} else {
		text, err = os.ReadFile(filepath.Join(run, provenanceFile))
	}
	if err == nil {
		err = json.Unmarshal(text, &index)
	}
	if err != nil {
		return index, fmt.Errorf("%s is not a run's export folder or its --json: %w", run, err)
	}
	if index.Stages == nil {
		return index, fmt.Errorf("%s does not list its stages, as an older dcid wrote it; run its manifest.yaml again", run)
	}
	return index, nil
}

// list leaves out the stages that the store has lost.
func (o *getOptions) list(run string, index pipeline.Index) error {
	var outputs []pipeline.Output
	for name, stage := range index.Stages {
		if output, err := o.engine.Reopen(name, stage); err == nil {
			outputs = append(outputs, output)
		}
	}
	listed := struct {
		exportFolder
		stageResults
	}{stageResults: newStageResults(index, outputs)}
	if run != standardInput {
		listed.exportFolder = newExportFolder(run)
	}
	return printJSON(listed)
}

func (o *getOptions) pick(output pipeline.Output) ([]pipeline.Cell, error) {
	cells := output.Cells
	for _, wanted := range o.cell {
		axis, value, _ := strings.Cut(wanted, "=")
		at := slices.Index(output.Axes, axis)
		if at < 0 {
			return nil, wrongCall("--cell: %w", suggest.Unknown("axis of "+output.Stage, axis, output.Axes))
		}
		cells = slices.DeleteFunc(cells, func(cell pipeline.Cell) bool { return fmt.Sprint(cell.Values[at].Value) != value })
		if len(cells) == 0 {
			return nil, wrongCall("--cell: no cell of %s has %s", output.Stage, strings.Join(o.cell, " and "))
		}
	}
	return cells, nil
}
