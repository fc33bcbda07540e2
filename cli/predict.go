package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/machine"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
	"github.com/dcid/dcid/trainer"
)

type predictOptions struct {
	out, array, backend string
	masks               []string
	keep                bool
	// With tables, a study scores the cohort.
	tables, id, group []string
	study             runOptions
}

var predictExtensions = []string{".csv", ".parquet", ".arrow"}

func predictCommand(kinds []pipeline.Kind) *cobra.Command {
	o := &predictOptions{study: runOptions{engine: pipeline.Engine{Kinds: kinds}, format: export.Formats[0], executor: executors[0]}}
	cmd := &cobra.Command{
		Use:     "predict MODEL FILE…",
		Short:   "Give Ẑ, ψ1, ψ2 and both traits for new scans, pictures or arrays",
		Long:    "Give Ẑ, ψ1, ψ2 and both traits for new scans, pictures or arrays.\n\nMODEL is the model.dcid that a study writes when it exports its surrogate stage, which pools its folds, or its shared stage.\nWith --table, it scores the cohort as the study was scored, and writes a report.\nIf the study had several modalities, give each subject's files in a row, in the study's order.",
		Example: "  dcid predict results/study/psi/model.dcid new/*.nii.gz --out new.parquet\n  dcid predict results/study/psi/model.dcid new/*.nii.gz --table participants.csv",
		Args:    taking(2, math.MaxInt),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0], args[1:]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.out, "out", "", "the `file` to write, as "+strings.Join(predictExtensions, ", ")+" (default CSV on standard output); with --table also a folder (default results/predict)")
	flags.StringArrayVar(&o.tables, "table", nil, "a `file` with the cohort's ids, traits and covariates; several are joined")
	flags.StringSliceVar(&o.id, "id", nil, "with --table, the `column` of ids; by default the one whose values are in the scans' paths")
	flags.StringSliceVar(&o.group, "group", nil, "with --table, a `column` that ties rows together, such as a family")
	flags.StringArrayVar(&o.study.sets, "set", nil, "with --table, a further setting of the loader, such as `cohort.missing=-9`")
	flags.BoolVar(&o.study.json, "json", false, "with --table, print one JSON object in place of the tables")
	addCacheFlag(cmd, &o.study.cache)
	flags.StringArrayVar(&o.masks, "mask", nil, "a scan's own mask `file`, once for each scan and in their order, if the study's had them")
	flags.BoolVar(&o.keep, "keep", false, "give values to scans that are flagged, too")
	flags.StringVar(&o.array, "array", "", "the `name` of the array to read, in files that have several")
	flags.StringVar(&o.backend, "backend", "cpu", "the `name` of the backend for the networks")
	complete(cmd, "backend", choices(trainer.Backends...))
	return cmd
}

func (o *predictOptions) run(ctx context.Context, modelPath string, files []string) error {
	if o.tables == nil && (o.id != nil || o.group != nil || o.study.sets != nil || o.study.json) {
		return wrongCall("--id, --group, --set and --json need --table")
	}
	if o.tables == nil && o.out != "" && !slices.Contains(predictExtensions, strings.ToLower(filepath.Ext(o.out))) {
		return wrongCall("--out must end in one of %s, and is %q", strings.Join(predictExtensions, ", "), o.out)
	}
	if o.tables == nil {
		if err := checkReplaceable(o.out, nil); err != nil {
			return err
		}
	}
	if err := checkBackend(o.backend, true); err != nil {
		return err
	}
	m, err := model.Read(modelPath)
	if err != nil {
		return wrongCall("%w", err)
	}
	if o.tables != nil {
		return o.score(ctx, m, modelPath, files)
	}
	result, err := o.predict(ctx, m, files)
	if err != nil {
		return err
	}
	messages.note(fmt.Sprintf("trait 1 is %s, and trait 2 is %s", m.Sides[0].Describe(), m.Sides[1].Describe()))
	if !m.Found {
		messages.warn("the study found no shared signal, so Ẑ and ψ mean nothing: " + m.Reason)
	} else if m.Undetermined != "" {
		messages.warn(artifact.NotDetermined(m.Undetermined))
	}
	if o.out != "" {
		if err := checkReplaceable(o.out, result.Names()); err != nil {
			return err
		}
		return export.WriteTable(o.out, result)
	}
	w := table.NewCSVWriter(os.Stdout)
	if err := w.Write(result); err != nil {
		return err
	}
	return w.Close()
}

func (o *predictOptions) predict(ctx context.Context, m *model.Model, files []string) (*table.Table, error) {
	cores := machine.Cores()
	device, err := trainer.Open(o.backend, func() int { return cores })
	if err != nil {
		return nil, err
	}
	defer device.Close()
	if m.Scans != nil {
		return o.predictScans(ctx, m, device, files, cores)
	}
	if len(o.masks) > 0 {
		return nil, wrongCall("--mask is for scans, and this model takes none")
	}
	if m.TakesPictures() {
		applied, err := m.ApplyPictures(ctx, device, files, files, cores)
		if err != nil {
			return nil, err
		}
		return applied.Table(nil), nil
	}
	results := make([]*table.Table, len(files))
	for i, file := range files {
		if results[i], err = m.PredictArray(ctx, device, file, o.array, cores); err != nil {
			return nil, err
		}
	}
	return table.Stack(results...), nil
}

// predictScans names the flagged scans on standard error.
func (o *predictOptions) predictScans(ctx context.Context, m *model.Model, device *trainer.Device, files []string, cores int) (*table.Table, error) {
	subjects, err := m.Scans.Subjects(files, o.masks)
	if err != nil {
		return nil, err
	}
	result, flags, err := m.PredictScans(ctx, device, subjects, model.ScanOptions{Threads: cores, KeepFlagged: o.keep})
	if err != nil {
		return nil, err
	}
	outcome := "is flagged, and its values are left empty"
	if o.keep {
		outcome = "is flagged"
	}
	for _, flag := range flags {
		messages.warn(fmt.Sprintf("%s %s: %s", flag.ID, outcome, flag.Reason))
	}
	return result.Table(nil), nil
}
