//go:build cgo && !(linux && amd64)

package trainer

import "errors"

func installCUDA() error { return errors.New("it can be installed only on Linux on amd64") }
