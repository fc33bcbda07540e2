package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
)

func complete(cmd *cobra.Command, flag string, with cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, with))
}

func choices(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

// completeManifest offers the embedded manifests and the files beside them, and
// leaves other paths to the shell.
func completeManifest(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	nearby, _ := filepath.Glob("*.y*ml")
	return slices.DeleteFunc(append(embeddedManifests(), nearby...), func(name string) bool { return !strings.HasPrefix(name, typed) }),
		cobra.ShellCompDirectiveDefault
}

// manifestOn is the manifest that a half-typed command names, or an empty one.
func manifestOn(args []string) *manifest.Manifest {
	if len(args) > 0 {
		if m, err := loadManifest(args[0], nil); err == nil {
			return m
		}
	}
	return &manifest.Manifest{}
}

func completeStage(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	for _, stage := range manifestOn(args).Stages {
		names = append(names, cobra.CompletionWithDesc(stage.Name, stage.Run.Text))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeSet offers parameters, axes and stages, and after a stage's name its settings.
func (s *study) completeSet(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	m := manifestOn(args)
	for _, param := range m.Params {
		names = append(names, cobra.CompletionWithDesc(param.Name+"=", param.Value.String()))
	}
	for _, axis := range m.Axes {
		names = append(names, cobra.CompletionWithDesc(axis.Name+"=", "axis"))
	}
	for _, stage := range m.Stages {
		kind, err := pipeline.FindKind(s.engine.Kinds, stage.Run.Text)
		if err != nil || !strings.HasPrefix(typed, stage.Name+".") {
			names = append(names, cobra.CompletionWithDesc(stage.Name+".", stage.Run.Text))
			continue
		}
		for _, setting := range kind.Describe() {
			names = append(names, cobra.CompletionWithDesc(stage.Name+"."+setting.Name+"=", setting.Help))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) })
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
