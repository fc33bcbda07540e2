//go:build cgo

package trainer

import (
	"errors"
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

// An xlaClient is a plugin's one client in this process. Networks share it, its
// devices and the programs that it has compiled.
type xlaClient struct {
	backend  compute.Backend
	programs programCache
	cards    []card
}

var xlaClients struct {
	sync.Mutex
	byPlugin map[string]*xlaClient
}

// openXLA returns the least busy device of the plugin, cpu or cuda.
func openXLA(plugin string, threads func() int) (*Device, error) {
	xlaClients.Lock()
	defer xlaClients.Unlock()
	client := xlaClients.byPlugin[plugin]
	if client == nil {
		backend, err := startXLA(plugin)
		if err != nil {
			return nil, err
		}
		client = &xlaClient{backend: backend, cards: make([]card, backend.NumDevices())}
		if xlaClients.byPlugin == nil {
			xlaClients.byPlugin = map[string]*xlaClient{}
		}
		xlaClients.byPlugin[plugin] = client
	}
	number := 0
	for i := range client.cards {
		if client.cards[i].users < client.cards[number].users {
			number = i
		}
	}
	card := &client.cards[number]
	card.users++
	return &Device{
		name: "xla:" + plugin, backend: client.backend, number: compute.DeviceNum(number),
		threads: threads, gpu: plugin == "cuda", programs: &client.programs, card: card,
		release: func() {
			xlaClients.Lock()
			defer xlaClients.Unlock()
			card.users--
		},
	}, nil
}

// pluginVariable names a plugin's file, for one that go-xla's search would not find, such as JAX's.
func pluginVariable(plugin string) string { return "DCID_XLA_" + strings.ToUpper(plugin) }

func startXLA(plugin string) (backend compute.Backend, err error) {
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
	if backend, err = xla.New(config); err != nil {
		return nil, fmt.Errorf("XLA's %s plugin does not start: %w", plugin, plain(err))
	}
	return backend, nil
}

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
	if plugin == "cuda" && !installer.HasNvidiaGPU() {
		return errors.New("this machine has no NVIDIA GPU; run this on one that has")
	}
	return installer.AutoInstallPlugin(plugin, "", true, installer.Normal)
}
