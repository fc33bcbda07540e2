//go:build cgo && linux && amd64

package trainer

import (
	"path/filepath"

	"github.com/gomlx/go-xla/installer"
)

// installCUDA replaces any CUDA plugin that was installed by the one that fits this machine.
func installCUDA() error {
	machine, err := askNvidia()
	if err != nil {
		return err
	}
	plugin, err := machine.plugin()
	if err != nil {
		return err
	}
	lib, err := installer.DefaultHomeLibPath()
	if err != nil {
		return err
	}
	return installer.CudaInstall(plugin, "latest", filepath.Join(lib, "go-xla"), true, installer.Quiet)
}
