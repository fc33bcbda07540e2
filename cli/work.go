package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
	"github.com/dcid/dcid/pipeline/slurm"
)

func workCommand(kinds []pipeline.Kind) *cobra.Command {
	return &cobra.Command{
		Use:    "work BATCH",
		Short:  "Run one task of a Slurm job array",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			display := console.NewDisplay(os.Stderr)
			defer display.Close()
			engine := pipeline.Engine{Kinds: kinds, Observer: display}
			fitRuntime(&engine)
			return slurm.Work(cmd.Context(), engine, args[0])
		},
	}
}
