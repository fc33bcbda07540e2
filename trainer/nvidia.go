package trainer

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// GPUBackend is the one of [Backends] that runs on a GPU.
const GPUBackend = "xla:cuda"

// givenGPU reports whether Slurm has given this job a GPU.
func givenGPU() bool {
	return os.Getenv("SLURM_JOB_GPUS")+os.Getenv("SLURM_STEP_GPUS")+strings.Trim(os.Getenv("SLURM_GPUS_ON_NODE"), "0") != ""
}

// An nvidia is a machine's driver, by its major version, and the compute capability of its oldest card.
type nvidia struct {
	driver     int
	capability float64
}

func askNvidia() (nvidia, error) {
	out, err := exec.Command("nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader").Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nvidia{}, errors.New("this machine has no NVIDIA driver; run this on one that has a GPU")
	} else if err != nil {
		return nvidia{}, fmt.Errorf("nvidia-smi finds no GPU, or its driver is too old: %w: %s", err, strings.TrimSpace(string(out)))
	}
	return parseNvidia(string(out))
}

// parseNvidia reads a line such as "535.104.05, 8.0" for each card.
func parseNvidia(text string) (n nvidia, err error) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		var card nvidia
		_, capability, _ := strings.Cut(line, ",")
		major, _, _ := strings.Cut(line, ".")
		if _, err := fmt.Sscan(major+" "+capability, &card.driver, &card.capability); err != nil {
			return n, fmt.Errorf("nvidia-smi printed %q in place of a driver and a compute capability", line)
		}
		if n.driver == 0 || card.capability < n.capability {
			n = card
		}
	}
	if n.driver == 0 {
		err = errors.New("nvidia-smi finds no GPU")
	}
	return n, err
}

// plugin is the newest of JAX's that fits, by the requirements in its guide to installing.
func (n nvidia) plugin() (string, error) {
	switch {
	case n.driver >= 580 && n.capability >= 7.5:
		return "cuda13", nil
	case n.driver >= 525 && n.capability >= 5.2:
		return "cuda12", nil
	}
	return "", fmt.Errorf("XLA needs driver 525 and compute capability 5.2, and this machine has %d and %.1f", n.driver, n.capability)
}

// hasBF16 reports whether every card multiplies in bfloat16, as they do from Ampere on.
func (n nvidia) hasBF16() bool { return n.capability >= 8 }
