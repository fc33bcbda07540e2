package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/pipeline/console"
)

// resultsFolder holds the export folders that --out does not name.
const resultsFolder = "results"

type runsOptions struct {
	restore       int
	remove        []int
	removeEarlier bool
	json          bool
}

func runsCommand() *cobra.Command {
	o := &runsOptions{}
	cmd := &cobra.Command{
		Use:   "runs [FOLDER]",
		Short: "List a study's earlier runs, bring one back, or remove some",
		Long: "List a study's earlier runs, bring one back, or remove some.\n\n" +
			"An export folder shows its latest run, and keeps the earlier ones until you remove them.\n" +
			"FOLDER is an export folder, or a manifest's name or file. The default is all in " + resultsFolder + ".",
		Example: "  dcid runs\n  dcid runs results/study --restore 2\n  dcid runs study --remove 1,3",
		Args:    taking(0, 1),
		RunE:    func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), strings.Join(args, "")) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVar(&o.restore, "restore", 0, "make the run with this `number` the one that the folder shows")
	flags.IntSliceVar(&o.remove, "remove", nil, "delete the runs with these `numbers`")
	flags.BoolVar(&o.removeEarlier, "remove-earlier", false, "delete all runs but the one that the folder shows")
	flags.BoolVar(&o.json, "json", false, "print one JSON object in place of the table")
	return cmd
}

func (o *runsOptions) run(ctx context.Context, name string) error {
	folders, err := findExports(name)
	if err != nil {
		return err
	}
	if o.restore != 0 || o.remove != nil || o.removeEarlier {
		if len(folders) != 1 {
			return wrongCall("name the folder to change; there are %q", folders)
		}
		if err := o.change(ctx, folders[0]); err != nil {
			return wrongCall("%w", err)
		}
	}
	all := []describedRun{}
	for _, folder := range folders {
		runs := describeRuns(folder)
		if all = append(all, runs...); !o.json {
			printRuns(folder, runs)
		}
	}
	if o.json {
		return printJSON(map[string]any{"runs": all})
	} else if len(all) == 0 {
		fmt.Printf("No run has been exported to %s\n", resultsFolder)
	}
	return nil
}

// findExports lists the export folders that a name stands for.
func findExports(name string) ([]string, error) {
	isEmpty := func(folder string) bool { return len(export.Runs(folder)) == 0 }
	if name == "" {
		folders, err := filepath.Glob(filepath.Join(resultsFolder, "*"))
		return slices.DeleteFunc(folders, isEmpty), err
	}
	base := filepath.Base(name)
	folders := slices.DeleteFunc([]string{name, filepath.Join(resultsFolder, base), filepath.Join(resultsFolder, strings.TrimSuffix(base, filepath.Ext(base)))}, isEmpty)
	if len(folders) == 0 {
		return nil, wrongCall("no run has been exported to %s; name a folder that `dcid run` wrote", name)
	}
	return folders[:1], nil
}

func (o *runsOptions) change(ctx context.Context, folder string) error {
	if o.restore != 0 {
		lacking, err := export.Restore(ctx, folder, o.restore)
		if err != nil {
			return err
		}
		if len(lacking) > 0 {
			messages.warn("these files were changed or removed by hand, and are not back: " + strings.Join(lacking, ", "))
		}
	}
	for _, run := range export.Runs(folder) {
		if o.removeEarlier && !run.Latest {
			o.remove = append(o.remove, run.Number)
		}
	}
	return export.Remove(ctx, folder, o.remove...)
}

func printRuns(folder string, runs []describedRun) {
	const shown = 4
	rows := [][]string{{"RUN", "WHEN", "SIZE", "WHAT DIFFERED FROM THE RUN ABOVE"}}
	for _, run := range runs {
		number, changes := strconv.Itoa(run.Number), strings.Join(run.Changes[:min(shown, len(run.Changes))], "; ")
		if run.Latest {
			number += " (shown)"
		}
		if len(run.Changes) > shown {
			changes += fmt.Sprintf("; and %d more", len(run.Changes)-shown)
		}
		rows = append(rows, []string{number, run.Time.Local().Format("2006-01-02 15:04"), humanize.Bytes(uint64(run.Bytes)), changes})
	}
	console.Lines(os.Stdout, folder)
	console.Table(os.Stdout, "  ", rows)
}
