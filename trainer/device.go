package trainer

import (
	"fmt"
	"strings"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"

	"github.com/dcid/dcid/trainer/cpu"
)

// A Device is where one network runs.
type Device struct {
	name         string
	backend      compute.Backend
	number       compute.DeviceNum
	threads      func() int
	gpu          bool
	imitatesBF16 bool
	appliesBF16  bool
	programs     *programCache // nil where compiling is quick
	card         *card         // nil unless it is an XLA device
	// widest is the most networks in a stack. The programs that this device compiles run at a place in one of a width.
	widest, width, place int
	release              func()
}

// Backends lists the names that Open takes. Not all of them work on every machine.
var Backends = []string{"cpu", "cpu:avx512", "cpu:avx2", "cpu:neon", "cpu:portable", "go", "xla:cpu", "xla:cuda"}

// Default is xla:cuda if that backend works here, and else cpu.
var Default = sync.OnceValue(func() string {
	d, err := openXLA("cuda", nil)
	if err != nil {
		return "cpu"
	}
	d.Close()
	return d.name
})

// Open returns a device of one of the Backends. With no name it takes the
// Default or, in a Slurm job that has a GPU, only that. The function says how many threads may be used, and is asked for each batch.
func Open(name string, threads func() int) (*Device, error) {
	if name == "" && givenGPU() {
		d, err := openXLA("cuda", threads)
		if err != nil {
			return nil, fmt.Errorf("this job was given a GPU, and cannot use it: %w; to run on the CPU, give --backend cpu", err)
		}
		return d, nil
	}
	if name == "" {
		name = Default()
	}
	switch family, variant, _ := strings.Cut(name, ":"); {
	case family == "cpu":
		backend, err := cpu.New(variant, threads)
		if err != nil {
			return nil, err
		}
		return &Device{name: backend.String(), backend: backend, threads: threads, release: backend.Finalize}, nil
	case name == "go":
		backend, err := gobackend.New("")
		if err != nil {
			return nil, plain(err)
		}
		return &Device{name: name, backend: backend, imitatesBF16: true, threads: threads, release: backend.Finalize}, nil
	case name == "xla:cpu", name == "xla:cuda":
		return openXLA(variant, threads)
	}
	return nil, fmt.Errorf("there is no backend %q; there are %s", name, strings.Join(Backends, ", "))
}

// String is the backend's full name.
func (d *Device) String() string { return d.name }

// Description tells the hardware, and whether it multiplies in bfloat16.
func (d *Device) Description() string {
	description := fmt.Sprintf("%s, %d devices", d.backend.DeviceDescription(d.number), d.backend.NumDevices())
	if d.backend.NumDevices() == 1 {
		description = d.backend.DeviceDescription(d.number)
	}
	if d.products(true) == dtypes.BFloat16 {
		description += ", with bf16"
	}
	return description
}

// IsGPU reports whether the device has memory of its own.
func (d *Device) IsGPU() bool { return d.gpu }

// Close frees what the device holds.
func (d *Device) Close() { d.release() }

// ApplyInBF16 makes [Device.Apply] and [Device.Extract] multiply in bfloat16, where the hardware can.
func (d *Device) ApplyInBF16() { d.appliesBF16 = true }

// products is the type to multiply in. Where bfloat16 would only be imitated, that is float32.
func (d *Device) products(bf16 bool) dtypes.DType {
	if bf16 && !d.imitatesBF16 && d.backend.Capabilities().DTypes[dtypes.BFloat16] {
		return dtypes.BFloat16
	}
	return dtypes.Float32
}

// planner is a backend for graphs that are built but not run.
func planner() *cpu.Backend {
	backend, _ := cpu.New("", func() int { return 1 }) // the fastest kernels always exist
	return backend
}
