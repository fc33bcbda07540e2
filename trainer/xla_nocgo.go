//go:build !cgo

package trainer

import "errors"

var errNoXLA = errors.New("this build of dcid has no XLA: install it with cgo, as in CGO_ENABLED=1 go install github.com/dcid/dcid/cmd/dcid@latest")

func openXLA(string, func() int) (*Device, error) { return nil, errNoXLA }

// InstallXLA fails, since a build without cgo cannot load a plugin.
func InstallXLA(string) error { return errNoXLA }
