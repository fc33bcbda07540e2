package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/store"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Tell which build this is",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("dcid %s, %s, %s/%s, store format %d\n", pipeline.Build(), runtime.Version(), runtime.GOOS, runtime.GOARCH, store.Format)
		},
	}
}
