// Package machine tells how many cores and how much memory this process may use,
// within the limits of its container or its cluster job.
package machine

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
)

// unlimited stands for a limit that is not set or not known.
const unlimited = math.MaxInt64

// Cores is the number of cores that the process may keep busy.
func Cores() int { return int(cores(os.DirFS("/"), os.Getenv, runtime.GOMAXPROCS(0))) }

// Memory is the number of bytes that the process may use.
func Memory() int64 { return memory(os.DirFS("/"), os.Getenv, physicalMemory()) }

// cores lowers the runtime's count, which knows of affinity and cgroups but never
// goes below 2 for a cgroup's sake.
func cores(root fs.FS, env func(string) string, procs int) int64 {
	n := min(int64(procs), positive(env("SLURM_CPUS_PER_TASK")), positive(env("SLURM_CPUS_ON_NODE")))
	for _, limit := range cgroupLimits(root, "", "cpu.max") {
		if quota, period, _ := strings.Cut(limit, " "); positive(quota) < unlimited {
			n = min(n, (positive(quota)-1)/positive(period)+1)
		}
	}
	return n
}

func memory(root fs.FS, env func(string) string, physical int64) int64 {
	const mebibyte = 1 << 20
	bytes := physical
	for _, limit := range append(cgroupLimits(root, "", "memory.max"), cgroupLimits(root, "memory", "memory.limit_in_bytes")...) {
		bytes = min(bytes, positive(limit))
	}
	if perNode := positive(env("SLURM_MEM_PER_NODE")); perNode < unlimited {
		bytes = min(bytes, perNode*mebibyte)
	}
	if perCPU, cpus := positive(env("SLURM_MEM_PER_CPU")), positive(env("SLURM_CPUS_ON_NODE")); max(perCPU, cpus) < unlimited {
		bytes = min(bytes, perCPU*cpus*mebibyte)
	}
	return bytes
}

// cgroupLimits reads a file in the process's cgroup and in each one above. The
// controller is empty for cgroup v2.
func cgroupLimits(root fs.FS, controller, file string) (limits []string) {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 || fields[1] != controller {
			continue
		}
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			if text, err := fs.ReadFile(root, path.Join("sys/fs/cgroup", controller, group, file)); err == nil {
				limits = append(limits, strings.TrimSpace(string(text)))
			}
			if group == "/" {
				break
			}
		}
	}
	return limits
}

// positive reads a limit. Anything but a positive number, such as "max", is none.
func positive(text string) int64 {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n > 0 {
		return n
	}
	return unlimited
}
