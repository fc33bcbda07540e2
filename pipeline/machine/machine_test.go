package machine

import (
	"testing"
	"testing/fstest"
)

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		files, env    map[string]string
		cores, memory int64
	}{
		"none": {nil, nil, 16, 1 << 40},
		"cgroup v2, limited above": {map[string]string{
			"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/step/memory.max": "max\n", "sys/fs/cgroup/job/step/cpu.max": "max 100000\n",
			"sys/fs/cgroup/job/memory.max": "1000\n", "sys/fs/cgroup/job/cpu.max": "50000 100000\n",
		}, nil, 1, 1000},
		"cgroup v1 in a container": {map[string]string{
			"proc/self/cgroup": "4:memory:/docker/x\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "2000\n",
		}, nil, 16, 2000},
		"Slurm, by node": {nil, map[string]string{"SLURM_CPUS_PER_TASK": "4", "SLURM_MEM_PER_NODE": "3"}, 4, 3 << 20},
		"Slurm, by core": {nil, map[string]string{"SLURM_CPUS_ON_NODE": "2", "SLURM_MEM_PER_CPU": "3"}, 2, 6 << 20},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		env := func(name string) string { return c.env[name] }
		if n, bytes := cores(root, env, 16), memory(root, env, 1<<40); n != c.cores || bytes != c.memory {
			t.Errorf("%s: got %d cores and %d bytes, want %d and %d", name, n, bytes, c.cores, c.memory)
		}
	}
}
