package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
	"github.com/dcid/dcid/pipeline/slurm"
	"github.com/dcid/dcid/pipeline/suggest"
	"github.com/dcid/dcid/report"
	"github.com/dcid/dcid/trainer"
)

const provenanceFile = "provenance.json"

var executors = []string{"local", "slurm"}

type runOptions struct {
	study
	out, format, executor, shard string
	json, noExport               bool
	slurm                        slurm.Options

	// shardIndex, counted from 1, and shards are what shard says.
	shardIndex, shards int
	// after, if set, is called once all steps have succeeded.
	after func(*pipeline.Plan) error
}

func runCommand(kinds []pipeline.Kind) *cobra.Command {
	o := &runOptions{engine: pipeline.Engine{Kinds: kinds}}
	cmd := &cobra.Command{
		Use:   "run MANIFEST",
		Short: "Run a study, reusing what the store has",
		Long:  "Run a study, reusing what the store has.\n\nMANIFEST is a file, - for standard input, or one of: " + strings.Join(embeddedManifests(), ", ") + ".",
		RunE:  func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0]) },
	}
	o.addFlags(cmd)
	flags, resources := cmd.Flags(), &o.slurm.Resources
	flags.SortFlags = false
	flags.StringVar(&o.out, "out", "", "the `folder` for exports (default results/NAME, after the manifest)")
	flags.BoolVar(&o.noExport, "no-export", false, "leave the results in the store, and write no folder")
	flags.StringVar(&o.format, "format", export.Formats[0], "the `format` of exported tables: "+strings.Join(export.Formats, ", "))
	flags.BoolVar(&o.json, "json", false, "print one JSON object in place of the tables")
	flags.IntVarP(&o.engine.Jobs, "jobs", "j", 0, "the `number` of cores to use (default all that are allowed)")
	flags.StringVar(&resources.Memory, "memory", "", "the `size` that running steps may take together, such as 16G; on Slurm, each job's")
	flags.StringVar(&o.engine.Backend, "backend", "", "the `name` of the backend for networks (default the fastest at hand)")
	flags.StringVar(&o.shard, "shard", "", "run only block `i/n` of the sweep, such as 2/4")
	flags.StringVar(&o.executor, "executor", executors[0], "`where` steps run: "+strings.Join(executors, ", "))
	flags.StringVar(&resources.Partition, "partition", "", "Slurm: the partition's `name`")
	flags.StringVar(&resources.Account, "account", "", "Slurm: the `name` of the account to charge")
	flags.StringVar(&resources.Time, "time", "", "Slurm: each job's time `limit`, such as 4:00:00")
	flags.IntVar(&resources.CPUs, "cpus", 0, "Slurm: the `number` of cores for each job")
	flags.StringVar(&resources.GPUs, "gpus", "", "Slurm: the `GPUs` for each heavy step, such as 1 or a100:1")
	flags.StringArrayVar(&o.slurm.Extra, "sbatch", nil, "Slurm: a further `option` for sbatch, such as --sbatch=--qos=long")
	complete(cmd, "format", choices(export.Formats...))
	complete(cmd, "backend", choices(trainer.Backends...))
	complete(cmd, "executor", choices(executors...))
	return cmd
}

func (o *runOptions) check() (err error) {
	slurmOnly := o.slurm.Resources
	slurmOnly.Memory = ""
	switch {
	case !slices.Contains(export.Formats, o.format):
		return wrongCall("--format: %w", suggest.Unknown("format", o.format, export.Formats))
	case !slices.Contains(executors, o.executor):
		return wrongCall("--executor: %w", suggest.Unknown("executor", o.executor, executors))
	case o.engine.Jobs < 0 || slurmOnly.CPUs < 0:
		return wrongCall("--jobs and --cpus must be at least 1")
	case o.executor == "slurm" && o.shard != "":
		return wrongCall("--shard splits a sweep by hand, and Slurm splits it already; leave one out")
	case o.executor != "slurm" && (slurmOnly != pipeline.Resources{} || len(o.slurm.Extra) > 0):
		return wrongCall("--partition, --account, --time, --cpus, --gpus and --sbatch need --executor slurm")
	}
	if o.shard != "" {
		_, err := fmt.Sscanf(o.shard+"\n", "%d/%d\n", &o.shardIndex, &o.shards)
		if err != nil || o.shardIndex < 1 || o.shardIndex > o.shards || o.shards > pipeline.MaxCells {
			return wrongCall("--shard must be i/n with i from 1 to n, such as 2/4, and is %q", o.shard)
		}
	}
	if memory := o.slurm.Resources.Memory; memory != "" && o.executor != "slurm" {
		o.engine.Memory, err = parseSize("--memory", memory)
	}
	return err
}

func (o *runOptions) run(ctx context.Context, name string) error {
	started := time.Now()
	if err := o.check(); err != nil {
		return err
	}
	if err := checkBackend(o.engine.Backend, o.executor != "slurm"); err != nil {
		return err
	}
	fitRuntime(&o.engine)
	display := messages.display()
	o.engine.Observer, o.slurm.Log = display, display.Println
	plan, err := o.plan(ctx, name)
	if err != nil {
		display.Close()
		return err
	}
	defer plan.Close()
	display.Planned(len(plan.Steps))
	out, err := o.carryOut(ctx, plan)
	display.Close()
	messages.warn(console.Warnings(plan)...)
	if ctx.Err() != nil {
		return err
	}
	if err == nil && o.after != nil && plan.Count(pipeline.Failed) == 0 {
		err = o.after(plan)
	}
	result := newOutcome(plan, out, time.Since(started))
	if err := result.print(o.json); err != nil {
		return err
	}
	messages.tell("error", "error: ", console.Failures(plan)...)
	return cmp.Or(err, result.exit())
}

// carryOut runs the plan and exports it. It returns the export folder, if it wrote one.
func (o *runOptions) carryOut(ctx context.Context, plan *pipeline.Plan) (out string, err error) {
	whole := true
	switch {
	case o.executor == "slurm":
		var self string
		if self, err = os.Executable(); err == nil {
			o.slurm.Worker, o.slurm.GPUBackend = []string{self, "work"}, trainer.GPUBackend
			err = slurm.Run(ctx, plan, o.slurm)
		}
	case o.shard != "":
		if whole, err = plan.RunShard(ctx, o.shardIndex, o.shards); err == nil && !whole {
			o.slurm.Log("other shards are not done, so nothing is exported yet")
		}
	default:
		err = plan.Run(ctx, plan.Steps)
	}
	if err != nil || !whole || o.noExport {
		return "", err
	}
	outputs := slices.DeleteFunc(plan.Outputs(), func(output pipeline.Output) bool { return !output.Exported || len(output.Cells) == 0 })
	if len(outputs) == 0 && plan.Count(pipeline.Failed) > 0 {
		return "", nil // Nothing is no reason to take the last run's exports away.
	}
	out = cmp.Or(o.out, filepath.Join(resultsFolder, plan.Manifest.Name))
	if err := o.export(ctx, plan, outputs, out); err != nil {
		return "", err
	}
	return out, nil
}

func (o *runOptions) export(ctx context.Context, plan *pipeline.Plan, outputs []pipeline.Output, dir string) error {
	defer o.engine.Begin("exporting").End()
	provenance := plan.Provenance()
	provenance.Command = os.Args
	encoded, err := json.MarshalIndent(provenance, "", " ")
	if err != nil {
		return err
	}
	return export.Write(ctx, export.Request{
		Dir: dir, Format: o.format, Outputs: outputs,
		Files:   map[string][]byte{provenanceFile: append(encoded, '\n'), "manifest.yaml": plan.Resolved()},
		Bundles: []export.Bundle{report.Bundle(ctx, plan, o.format, dir)},

		Log: provenanceFile, Identity: provenance.Identity(), Inputs: slices.Collect(maps.Keys(provenance.Sources)),
		Replaced: func(run int) {
			o.slurm.Log(fmt.Sprintf("the earlier results were replaced, and run %d is kept; see `dcid runs %s`", run, dir))
		},
	})
}
