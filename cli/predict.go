package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/machine"
	"github.com/dcid/dcid/stages/model"
	"github.com/dcid/dcid/trainer"
)

type predictOptions struct {
	out, array, backend string
	masks               []string
	keep                bool
}

var predictExtensions = []string{".csv", ".parquet", ".arrow"}

func predictCommand() *cobra.Command {
	o := &predictOptions{}
	cmd := &cobra.Command{
		Use:     "predict MODEL FILE…",
		Short:   "Give Ẑ, ψ1, ψ2 and both traits for new scans or arrays",
		Long:    "Give Ẑ, ψ1, ψ2 and both traits for new scans or arrays.\n\nMODEL is the model.dcid that a study writes when it exports its shared stage.\nIf the study had several modalities, give each subject's files in a row, in the study's order.",
		Example: "  dcid predict results/study/z/seed=1,fold=1/model.dcid new/*.nii.gz --out new.parquet",
		Args:    cobra.MinimumNArgs(2),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0], args[1:]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.out, "out", "", "the `file` to write, as "+strings.Join(predictExtensions, ", ")+" (default CSV on standard output)")
	flags.StringArrayVar(&o.masks, "mask", nil, "a scan's own mask `file`, once for each scan and in their order, if the study's had them")
	flags.BoolVar(&o.keep, "keep", false, "give values to scans that are flagged, too")
	flags.StringVar(&o.array, "array", "", "the `name` of the array to read, in files that have several")
	flags.StringVar(&o.backend, "backend", "cpu", "the `name` of the backend for the networks")
	complete(cmd, "backend", choices(trainer.Backends...))
	return cmd
}

func (o *predictOptions) run(ctx context.Context, modelPath string, files []string) error {
	if o.out != "" && !slices.Contains(predictExtensions, strings.ToLower(filepath.Ext(o.out))) {
		return wrongCall("--out must end in one of %s, and is %q", strings.Join(predictExtensions, ", "), o.out)
	}
	if err := checkReplaceable(o.out, nil); err != nil {
		return err
	}
	if err := checkBackend(o.backend, true); err != nil {
		return err
	}
	m, err := model.Read(modelPath)
	if err != nil {
		return wrongCall("%w", err)
	}
	result, err := o.predict(ctx, m, files)
	if err != nil {
		return err
	}
	messages.note(fmt.Sprintf("trait 1 is %s, and trait 2 is %s", m.Sides[0].Describe(), m.Sides[1].Describe()))
	if !m.Found {
		messages.warn("the study found no shared signal, so Ẑ and ψ mean nothing: " + m.Reason)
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
		return nil, wrongCall("--mask is for scans, and this model takes arrays")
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
	outcome := "is flagged, and its values are left empty"
	if o.keep {
		outcome = "is flagged"
	}
	for _, flag := range flags {
		messages.warn(fmt.Sprintf("%s %s: %s", flag.ID, outcome, flag.Reason))
	}
	return result, err
}
