package cli

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/manifests"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/store"
	"github.com/dcid/dcid/pipeline/suggest"
)

// A study is a manifest as the command line chooses and changes it.
type study struct {
	engine pipeline.Engine
	cache  string
	sets   []string
	only   []string
	// manifest, if set, takes the place of one that is named.
	manifest *manifest.Manifest
}

// addFlags makes the command take a manifest and the flags that go with one.
func (s *study) addFlags(cmd *cobra.Command) {
	addCacheFlag(cmd, &s.cache)
	cmd.Flags().StringArrayVar(&s.sets, "set", nil, "override a parameter, an axis or a setting: `name=value` or stage.setting=value")
	cmd.Flags().StringSliceVar(&s.only, "only", nil, "take only these `stages` and what they need")
	cmd.Args, cmd.ValidArgsFunction = taking(1, 1), completeManifest
	complete(cmd, "set", s.completeSet)
	complete(cmd, "only", completeStage)
}

func addCacheFlag(cmd *cobra.Command, dir *string) {
	cmd.PersistentFlags().StringVar(dir, "cache", cmp.Or(os.Getenv("DCID_CACHE"), ".dcid"), "the store's `folder`; DCID_CACHE sets the default")
}

func (s *study) plan(ctx context.Context, name string) (plan *pipeline.Plan, err error) {
	m := s.manifest
	if m == nil {
		if m, err = loadManifest(name, s.sets); err != nil {
			return nil, err
		}
	}
	messages.warn(m.Warnings...)
	if s.engine.Store, err = openStore(s.cache); err != nil {
		return nil, err
	}
	return s.engine.Plan(ctx, m, s.only...)
}

func openStore(dir string) (*store.Store, error) {
	s, err := store.Open(dir)
	if err != nil {
		return nil, wrongCall("%w", err)
	}
	return s, nil
}

// standardInput stands for it in place of a file's name.
const standardInput = "-"

// loadManifest reads a file or standard input, or else the embedded manifest of that name.
func loadManifest(name string, sets []string) (*manifest.Manifest, error) {
	if name == standardInput {
		return manifest.Read("stdin", os.Stdin, ".", sets)
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return manifest.Load(name, sets)
	}
	if data, err := fs.ReadFile(manifests.FS, name+".yaml"); err == nil {
		return manifest.Parse(name+".yaml", data, ".", sets)
	}
	nearby, _ := fs.Glob(os.DirFS("."), "*.y*ml")
	return nil, wrongCall("%w", suggest.Unknown("manifest", name, append(nearby, embeddedManifests()...)))
}

func embeddedManifests() []string {
	names, _ := fs.Glob(manifests.FS, "*.yaml")
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}
