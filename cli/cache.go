package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/console"
	"github.com/dcid/dcid/pipeline/store"
)

func cacheCommand(kinds []pipeline.Kind) *cobra.Command {
	s := &study{engine: pipeline.Engine{Kinds: kinds}}
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "List, shrink or check the store",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	addCacheFlag(cmd, &s.cache)
	cmd.AddCommand(listCommand(s), collectCommand(s), verifyCommand(s))
	return cmd
}

func listCommand(s *study) *cobra.Command {
	return &cobra.Command{
		Use:   "ls",
		Short: "List the artifacts, the most recently used first",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			cache, err := openStore(s.cache)
			if err != nil {
				return err
			}
			entries, err := cache.List()
			if err != nil {
				return err
			}
			printEntries(entries)
			fmt.Printf("%d artifacts in %s\n", len(entries), cache.Dir())
			return nil
		},
	}
}

func verifyCommand(s *study) *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Hash every artifact, and take out the damaged ones",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cache, err := openStore(s.cache)
			if err != nil {
				return err
			}
			entries, err := cache.VerifyAll(cmd.Context())
			if err != nil {
				return err
			}
			damaged := 0
			for _, entry := range entries {
				if entry.Err != nil {
					damaged++
					console.Lines(os.Stdout, fmt.Sprintf("damaged %.12s: %v", entry.Key, entry.Err))
				}
			}
			fmt.Printf("%d artifacts, %d damaged\n", len(entries), damaged)
			if damaged > 0 {
				return fmt.Errorf("%d artifacts were damaged; a run that needs them makes them again", damaged)
			}
			return nil
		},
	}
}

func printEntries(entries []store.Entry) {
	if len(entries) == 0 {
		return
	}
	rows := [][]string{{"KEY", "KIND", "SIZE", "TOOK", "LAST USED", "STEP"}}
	for _, entry := range entries {
		row := []string{entry.Key.String()[:12], "-", "-", "-", entry.Used.Format("2006-01-02 15:04"), "damaged"}
		if r := entry.Record; r != nil {
			row[1], row[2], row[5] = r.Kind, humanize.Bytes(uint64(r.Bytes()+r.ItemBytes)), r.Origin.Step
			row[3] = console.Duration(time.Duration(r.Origin.Seconds * float64(time.Second)))
		}
		rows = append(rows, row)
	}
	console.Table(os.Stdout, "", rows)
}
