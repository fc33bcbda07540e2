// Package cli is dcid's command line, with one file for each verb. A program
// with kinds or architectures of its own calls [Main].
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/dcid/dcid/analysis"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/slurm"
)

// The exit statuses, after 0 for success.
const (
	statusFailed      = 1
	statusWrongCall   = 2
	statusInterrupted = 130
)

// A statusError ends the program with a status. Without a cause, the user has been told already.
type statusError struct {
	status int
	cause  error
}

func (e *statusError) Error() string { return fmt.Sprint(e.cause) }

// wrongCall blames the command line.
func wrongCall(format string, args ...any) error {
	return &statusError{statusWrongCall, fmt.Errorf(format, args...)}
}

// taking checks the number of a verb's arguments, and shows how to call it.
func taking(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; the call is `dcid %s`", cmd.Use)
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many; the call is `dcid %s`", args[most], cmd.Use)
		}
		return nil
	}
}

// Main runs the command in [os.Args] with these kinds of stage, and returns the
// exit status. It takes over the process: it handles interrupts, and calls
// [analysis.UseFastBLAS]. It panics if two kinds have one name.
func Main(kinds []pipeline.Kind) int {
	for i, kind := range kinds {
		if slices.ContainsFunc(kinds[:i], func(other pipeline.Kind) bool { return other.Name == kind.Name }) {
			panic("cli: two kinds are named " + kind.Name)
		}
	}
	analysis.UseFastBLAS()
	ctx := untilSignal()
	root := rootCommand(kinds)
	understood := false
	root.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	cmd := root
	err := pipeline.Guard(func() (err error) {
		cmd, err = root.ExecuteContextC(ctx)
		return err
	})
	if err == nil {
		return 0
	}
	exit, explicit := errors.AsType[*statusError](err)
	_, mistake := errors.AsType[*manifest.Error](err)
	switch {
	case ctx.Err() != nil:
		exit = &statusError{statusInterrupted, errors.New("interrupted; the same command goes on from here")}
	case explicit:
	case !understood:
		exit = &statusError{statusWrongCall, fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())}
	case mistake:
		exit = &statusError{statusWrongCall, err}
	default:
		exit = &statusError{statusFailed, err}
	}
	if exit.cause != nil {
		messages.tell("error", "dcid: ", exit.Error())
	}
	return exit.status
}

func rootCommand(kinds []pipeline.Kind) *cobra.Command {
	root := &cobra.Command{
		Use:     "dcid",
		Short:   "Find the signal that two traits share in images or brain scans",
		Example: "  dcid run quickstart",
		Version: pipeline.Build(), SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().Var(&messages, "progress", "the `format` of progress, warnings and errors: text, or json for an object on each line")
	complete(root, "progress", choices(progressFormats...))
	root.AddCommand(
		initCommand(),
		runCommand(kinds),
		planCommand(kinds),
		getCommand(kinds),
		runsCommand(),
		predictCommand(kinds),
		stagesCommand(kinds),
		cacheCommand(kinds),
		doctorCommand(),
		versionCommand(),
		workCommand(kinds),
	)
	return root
}

// untilSignal ends at the first interrupt, which lets running steps save their
// checkpoints. A second one ends the program at once. SIGTERM, which a logout
// may send, leaves a cluster's jobs running.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if <-signals == syscall.SIGTERM {
			cancel(slurm.ErrDetach)
		}
		cancel(nil)
		for <-signals != os.Interrupt {
			continue
		}
		os.Exit(statusInterrupted)
	}()
	return ctx
}
