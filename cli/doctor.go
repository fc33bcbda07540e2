package cli

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/dcid/dcid/pipeline/console"
	"github.com/dcid/dcid/pipeline/machine"
	"github.com/dcid/dcid/pipeline/store"
	"github.com/dcid/dcid/pipeline/suggest"
	"github.com/dcid/dcid/trainer"
	"github.com/dcid/dcid/trainer/cpu"
)

var plugins = []string{"cpu", "cuda"}

func doctorCommand() *cobra.Command {
	var cache, install string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show what this machine offers: processor, backends, store and Slurm",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if install != "" {
				return installPlugin(install)
			}
			rows := [][]string{
				{"processor", fmt.Sprintf("%s, %d cores allowed, kernels %s", runtime.GOARCH, machine.Cores(), strings.Join(cpu.InstructionSets(), ", "))},
				{"memory", humanize.IBytes(uint64(machine.Memory())) + " allowed"},
				{"default backend", trainer.Default()},
			}
			for _, name := range []string{"cpu", "go", "xla:cpu", "xla:cuda"} {
				rows = append(rows, []string{"backend " + name, backendState(name)})
			}
			console.Table(os.Stdout, "", append(rows, []string{"store", storeState(cache)}, []string{"Slurm", slurmState()}))
			return nil
		},
	}
	addCacheFlag(cmd, &cache)
	cmd.Flags().StringVar(&install, "install", "", "download XLA's `plugin`, cpu or cuda, into your home folder")
	complete(cmd, "install", choices(plugins...))
	return cmd
}

func installPlugin(plugin string) error {
	if !slices.Contains(plugins, plugin) {
		return wrongCall("--install: %w", suggest.Unknown("plugin", plugin, plugins))
	}
	if err := trainer.InstallXLA(plugin); err != nil {
		return fmt.Errorf("installing XLA's %s plugin: %w", plugin, err)
	}
	if err := tryBackend("xla:" + plugin); err != nil {
		return fmt.Errorf("XLA's %s plugin was downloaded, and does not work here: %w", plugin, err)
	}
	fmt.Printf("Installed. Use it with --backend xla:%s.\n", plugin)
	return nil
}

func tryBackend(name string) error {
	device, err := trainer.Open(name, machine.Cores)
	if err != nil {
		return err
	}
	defer device.Close()
	return device.Try()
}

func backendState(name string) string {
	device, err := trainer.Open(name, machine.Cores)
	if err != nil {
		return err.Error()
	}
	defer device.Close()
	return "works: " + device.Description()
}

func storeState(dir string) string {
	cache, err := store.Open(dir)
	if err != nil {
		return err.Error()
	}
	if !cache.Exists() {
		return "none yet in " + cache.Dir()
	}
	entries, err := cache.List()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d artifacts in %s, format %d", len(entries), cache.Dir(), store.Format)
}

func slurmState() string {
	version, err := exec.Command("sbatch", "--version").Output()
	if err != nil {
		return "no working sbatch on the path"
	}
	return strings.TrimSpace(string(version))
}

// checkBackend refuses a backend that does not exist or, if steps will run here, does not work.
func checkBackend(name string, here bool) error {
	if name == "" {
		return nil
	}
	if !slices.Contains(trainer.Backends, name) {
		return wrongCall("--backend: %w", suggest.Unknown("backend", name, trainer.Backends))
	}
	if !here {
		return nil
	}
	device, err := trainer.Open(name, machine.Cores)
	if err != nil {
		return wrongCall("--backend: %w", err)
	}
	device.Close()
	return nil
}
