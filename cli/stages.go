package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/reference"
)

func stagesCommand(kinds []pipeline.Kind) *cobra.Command {
	var markdown, schema bool
	cmd := &cobra.Command{
		Use:   "stages [KIND]",
		Short: "List the kinds of stage, or describe one's settings",
		Args:  taking(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
			case markdown:
				reference.Markdown(os.Stdout, kinds)
			case schema:
				data, err := reference.Schema(kinds)
				if err == nil {
					_, err = os.Stdout.Write(data)
				}
				return err
			case len(args) == 0:
				reference.List(os.Stdout, kinds)
			default:
				kind, err := pipeline.FindKind(kinds, args[0])
				if err != nil {
					return wrongCall("%w", err)
				}
				reference.Text(os.Stdout, *kind, kinds)
			}
			return nil
		},
	}
	for _, kind := range kinds {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(kind.Name, reference.Brief(kind)))
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print the whole reference as Markdown")
	cmd.Flags().BoolVar(&schema, "schema", false, "print a JSON Schema of manifests, for editors")
	return cmd
}
