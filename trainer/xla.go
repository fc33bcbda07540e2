//go:build cgo

package trainer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/go-xla/compute/xla"
	"github.com/gomlx/go-xla/installer"
)

// A client is a plugin's one client in this process. Networks share it, its
// cards and the programs that it has compiled.
type client struct {
	backend      compute.Backend
	programs     programCache
	cards        []card
	imitatesBF16 bool

	mu    sync.Mutex
	users []int // of each card
}

// memoryFraction is the share of a card that XLA may grow to, in place of 0.75. The rest is for the driver and cuDNN.
const memoryFraction = "0.92"

var clients = map[string]func() (*client, error){
	"cpu":  sync.OnceValues(func() (*client, error) { return newClient("cpu") }),
	"cuda": sync.OnceValues(func() (*client, error) { return newClient("cuda") }),
}

func newClient(plugin string) (*client, error) {
	config, err := findPlugin(plugin)
	if err != nil {
		return nil, err
	}
	// By default a GPU adds in any order, and picks its algorithms by timing them.
	if flags := os.Getenv("XLA_FLAGS"); plugin == "cuda" && !strings.Contains(flags, "xla_gpu_deterministic_ops") {
		if err := os.Setenv("XLA_FLAGS", flags+" --xla_gpu_deterministic_ops=true"); err != nil {
			return nil, err
		}
	}
	imitatesBF16 := false
	if plugin == "cuda" {
		config += ",memory_fraction=" + memoryFraction
		machine, err := askNvidia()
		imitatesBF16 = err == nil && !machine.hasBF16() // go-xla claims it for every card.
	}
	backend, err := xla.New(config)
	if err != nil {
		return nil, fmt.Errorf("XLA's %s plugin does not start: %w", plugin, plain(err))
	}
	return &client{backend: backend, imitatesBF16: imitatesBF16, cards: make([]card, backend.NumDevices()), users: make([]int, backend.NumDevices())}, nil
}

// openXLA returns the least busy device of the plugin, cpu or cuda.
func openXLA(plugin string, threads func() int) (*Device, error) {
	c, err := clients[plugin]()
	if err != nil {
		return nil, err
	}
	widest, err := widestStack(plugin == "cuda")
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	number := slices.Index(c.users, slices.Min(c.users))
	c.users[number]++
	return &Device{
		name: "xla:" + plugin, backend: c.backend, number: compute.DeviceNum(number), threads: threads,
		gpu: plugin == "cuda", imitatesBF16: c.imitatesBF16, programs: &c.programs, card: &c.cards[number], widest: widest,
		release: func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.users[number]--
		},
	}, nil
}

// pluginVariable names a plugin's file, for one that go-xla's search would not find, such as JAX's.
func pluginVariable(plugin string) string { return "DCID_XLA_" + strings.ToUpper(plugin) }

// findPlugin returns the plugin's path, or its name if go-xla finds it.
func findPlugin(plugin string) (string, error) {
	if path := os.Getenv(pluginVariable(plugin)); path != "" {
		// go-xla would warn that NVIDIA's libraries are not where its own installer puts them.
		if err := os.Setenv("GOPJRT_CUDA_CHECKS", "0"); err != nil {
			return "", err
		}
		return filepath.Abs(path)
	}
	var found []string
	if err := catch(func() { found = xla.GetAvailablePlugins() }); err != nil {
		return "", fmt.Errorf("one of the installed XLA plugins does not load; remove it, or set %s to a plugin's file", pluginVariable(plugin))
	}
	if !slices.ContainsFunc(found, func(name string) bool { return strings.HasPrefix(name, plugin) }) {
		return "", fmt.Errorf("XLA's %s plugin is not installed, or finds no device: run `dcid doctor --install %s`, or set %s to the plugin's file",
			plugin, plugin, pluginVariable(plugin))
	}
	return plugin, nil
}

// InstallXLA downloads the plugin cpu or cuda into the user's library folder.
func InstallXLA(plugin string) error {
	if plugin == "cuda" {
		return installCUDA()
	}
	return installer.AutoInstallPlugin(plugin, "", true, installer.Normal)
}
