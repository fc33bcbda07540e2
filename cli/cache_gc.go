package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/slurm"
	"github.com/dcid/dcid/pipeline/store"
)

type collectOptions struct {
	*study
	olderThan, maxSize string
	keep               []string
	dryRun             bool
}

func collectCommand(s *study) *cobra.Command {
	o := &collectOptions{study: s}
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Remove artifacts by age, size or manifest",
		Long: "Remove artifacts by age, size or manifest. It is safe beside a run.\n\n" +
			"Without a limit it removes only damaged artifacts and what killed runs left behind.",
		Example: "  dcid cache gc --older-than 30d\n  dcid cache gc --max-size 50GB --dry-run\n  dcid cache gc --keep study.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.collect(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.olderThan, "older-than", "", "remove what no run has used for this `time`, such as 30d")
	flags.StringVar(&o.maxSize, "max-size", "", "remove what is cheapest to make again until the rest fit this `size`, such as 50GB")
	flags.StringArrayVar(&o.keep, "keep", nil, "keep what this `manifest` needs; without another limit, remove all else")
	flags.StringArrayVar(&o.sets, "set", nil, "an override, `name=value`, for the manifests to keep")
	flags.BoolVar(&o.dryRun, "dry-run", false, "list what would go, and remove nothing")
	complete(cmd, "keep", completeManifest)
	return cmd
}

func (o *collectOptions) collect(ctx context.Context) error {
	policy, err := o.policy(ctx)
	if err != nil {
		return err
	}
	cache, err := openStore(o.cache)
	if err != nil {
		return err
	}
	c, err := cache.Collect(ctx, policy)
	if err != nil {
		return err
	}
	printEntries(c.Removed)
	verb := "Removed"
	if o.dryRun {
		verb = "Would remove"
	}
	if c.Jobs > 0 {
		fmt.Printf("%s the logs of %d Slurm arrays\n", verb, c.Jobs)
	}
	fmt.Printf("%s %d artifacts and %d checkpoints (%s); %d artifacts stay (%s)\n",
		verb, len(c.Removed), c.Checkpoints, humanize.Bytes(uint64(c.FreedBytes)), c.Kept, humanize.Bytes(uint64(c.KeptBytes)))
	return nil
}

func (o *collectOptions) policy(ctx context.Context) (policy store.Policy, err error) {
	policy.DryRun, policy.JobEnded = o.dryRun, slurm.Ended
	policy.Dear = func(r *store.Record) bool {
		return slices.ContainsFunc(o.engine.Kinds, func(kind pipeline.Kind) bool { return kind.Name == r.Kind && kind.Heavy })
	}
	if o.olderThan != "" {
		if policy.MaxAge, err = parseAge("--older-than", o.olderThan); err != nil {
			return policy, err
		}
	}
	if o.maxSize != "" {
		policy.MaxBytes = new(int64)
		if *policy.MaxBytes, err = parseSize("--max-size", o.maxSize); err != nil {
			return policy, err
		}
	}
	for _, name := range o.keep {
		plan, err := o.survey(ctx, name)
		if err != nil {
			return policy, err
		}
		plan.Protect(&policy)
	}
	return policy, nil
}
