//go:build linux

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/pipeline"
)

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).Output()
	if err != nil {
		t.Fatalf("%s %v: %v", program, args, err)
	}
	return strings.TrimSpace(string(out))
}

// startCluster starts two nodes of one core each, whose arrays hold two tasks.
func startCluster(t *testing.T) {
	if os.Getenv("DCID_SLURM") == "" {
		testenv.Missing(t, "needs DCID_SLURM=1 and root: it starts a Slurm cluster on loopback")
	}
	script, dir := testenv.Shared(t, "slurm", "cluster.sh"), t.TempDir()
	t.Setenv("MAX_ARRAY_SIZE", "2")
	t.Setenv("SLURM_CONF", filepath.Join(dir, "slurm.conf"))
	t.Cleanup(func() {
		must(t, exec.Command(script, "down", dir).Run())
		waitFor(t, "the cluster to stop", func() bool { return len(folder(dir).glob("*.pid")) == 0 })
	})
	// The daemons outlive the script, and would hold a pipe open.
	must(t, exec.Command(script, "up", dir).Run())
}

func jobs(t *testing.T, state string) []string {
	return strings.Fields(output(t, "squeue", "--noheader", "--array", "--states="+state, "--format=%i"))
}

// awaitEmptyQueue returns when no job has a process left. One that is cancelled is
// "completing" until it has stopped, and writes to the store meanwhile.
func awaitEmptyQueue(t *testing.T) {
	waitFor(t, "an empty queue", func() bool { return len(jobs(t, "pending,running,completing")) == 0 })
}

// awkwardSite puts scripts before Slurm's programs, for what takes an accounting
// database or an overloaded controller. Jobs are seen only on the cluster "far", two
// tasks may be queued, and the first submission is taken but not answered.
func awkwardSite(t *testing.T) folder {
	site := folder(t.TempDir())
	const start = `#!/bin/bash
here=$(dirname "$0"); PATH=${PATH#*:}; far=; n=1; args=()
for arg; do
  case $arg in --clusters=far) far=1; continue;; --array=*) n=$((${arg##*-} + 1));; esac
  args+=("$arg")
done
`
	for name, script := range map[string]string{
		"scontrol": `exec scontrol "${args[@]}"`,
		"squeue":   `[ "$far" ] || exit 0; echo "CLUSTER: far"; exec squeue "${args[@]}"`,
		"sbatch": `[ "$SLURM_MEM_PER_CPU" ] && exit 1
if (( $(squeue --noheader --array | wc -l) + n > 2 )); then
  echo "sbatch: error: AssocMaxSubmitJobLimit" | tee "$here/refused" >&2; exit 1
fi
id=$(sbatch "${args[@]}") || exit 1
seq $n >> "$here/taken"
mkdir "$here/answered" 2>/dev/null && { echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2; exit 1; }
echo "$id;far"`,
	} {
		must(t, os.WriteFile(site.path(name), []byte(start+script), 0o777))
	}
	t.Setenv("PATH", string(site)+":"+os.Getenv("PATH"))
	return site
}

func TestSlurm(t *testing.T) {
	startCluster(t)
	newFolder := func(t *testing.T, study string) folder {
		f := folder(filepath.Join(t.TempDir(), `it's a "$HOME" 100%j; x`))
		f.write(t, "study.yaml", study)
		t.Cleanup(func() {
			output(t, "scancel", "--partition=main")
			awaitEmptyQueue(t)
		})
		return f
	}
	submit := []string{"run", "study.yaml", "--json", "--executor", "slurm", "--memory", "1G", "--time", "10", "--out", "out"}

	t.Run("a sweep survives a logout and a killed job", func(t *testing.T) {
		f := newFolder(t, strings.Replace(crashStudy, "value: abc", `value: "$$(a) '\"b"`, 1))
		f.write(t, "scans/a.txt", "scan")
		f.run(t, "--cache", "local-store", "--out", "local")
		gated := append(slices.Clone(submit), "--set", "net.gate="+f.path("open"))

		// Under nohup the run would inherit an ignored hangup. A handled one is not inherited.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
		defer signal.Reset(syscall.SIGHUP)
		first := f.start(t, gated...)
		waitFor(t, "two networks under way", func() bool { return len(f.glob(".dcid/checkpoints/*")) == 2 })
		must(t, first.Process.Signal(syscall.SIGHUP))
		_ = first.Wait()
		batches := len(f.glob(".dcid/jobs/*"))
		if running := jobs(t, "running"); batches != 4 || len(running) != 2 {
			t.Fatalf("%d arrays were submitted and %v run:\n%s", batches, running, &first.stderr)
		}

		second := f.start(t, gated...)
		waitFor(t, "the second run to attach", func() bool { return len(f.glob(".dcid/sessions/*/pins")) >= 3 })
		output(t, "scancel", "--full", "--signal=KILL", jobs(t, "running")[0])
		waitFor(t, "the killed job to be submitted again", func() bool { return len(f.glob(".dcid/jobs/*")) > batches })
		f.write(t, "open", "")
		second.exits(t, 0)

		f.wantExports(t, "out", f.exports(t, "local"))
		checkJobs(t, f)
		if result := f.start(t, submit...).exits(t, 0).outcome(t); result.Cached != crashSteps {
			t.Errorf("the next run found %d steps cached", result.Cached)
		}
	})

	t.Run("a failure shows its log", func(t *testing.T) {
		f := newFolder(t, "matrix: {v: [ok, fail]}\nstages: {a: {run: text, value: $v}, b: {run: grind, data: a}}")
		p := f.start(t, submit...).exits(t, statusFailed)
		result := p.outcome(t)
		if result.Ran != 2 || result.Failed != 1 || result.Skipped != 1 || !strings.Contains(p.stderr.String(), "it was told to fail\n"+f.path(".dcid/jobs")) {
			t.Errorf("got %+v\n%s", result, &p.stderr)
		}
		awaitEmptyQueue(t)
		f.start(t, "cache", "gc", "--max-size", "1B").exits(t, 0)
		if left := f.glob(".dcid/jobs/*"); len(left) > 0 {
			t.Errorf("gc left %v", left)
		}
		p = f.start(t, append(submit, "--partition", "nowhere")...).exits(t, statusFailed)
		if !strings.Contains(p.stderr.String(), "invalid partition") {
			t.Errorf("Slurm's refusal is not shown:\n%s", &p.stderr)
		}
	})

	t.Run("another cluster, a limit, a lost answer and stray variables", func(t *testing.T) {
		f := newFolder(t, "matrix: {v: [x, y, z]}\nstages: {a: {run: text, value: $v}, b: {run: grind, data: a}}")
		site := awkwardSite(t)
		t.Setenv("SBATCH_PARTITION", "nowhere")
		t.Setenv("SLURM_MEM_PER_CPU", "1")
		result := f.start(t, append(submit, "--sbatch=--clusters=far")...).exits(t, 0).outcome(t)
		taken, _ := os.ReadFile(site.path("taken"))
		if tasks := strings.Count(string(taken), "\n"); result.Ran != 6 || tasks != 4 || len(site.glob("refused")) == 0 {
			t.Errorf("%d steps ran, in %d tasks", result.Ran, tasks)
		}
	})

	t.Run("an interrupt cancels only its own jobs", func(t *testing.T) {
		// The pause keeps the job alive after it is cancelled, as saving a large checkpoint would.
		f := newFolder(t, "stages: {a: {run: text, value: x}, b: {run: grind, data: a, gate: never, pause: 2000}, c: {run: grind, data: b}}")
		other := output(t, "sbatch", "--parsable", "--hold", "--output=/dev/null", "--job-name=dcid-other", "--wrap=true")
		p := f.start(t, submit...)
		waitFor(t, "a checkpoint", func() bool { return len(f.glob(".dcid/checkpoints/*")) > 0 })
		must(t, p.Process.Signal(os.Interrupt))
		p.exits(t, statusInterrupted)
		if left := jobs(t, "pending,running"); !slices.Equal(left, []string{other}) {
			t.Errorf("the queue has %v, want %s", left, other)
		}
		output(t, "scancel", other)
		awaitEmptyQueue(t)
		if left := slices.Concat(f.glob(".dcid/leases/*"), f.glob(".dcid/sessions/*")); len(left) > 0 {
			t.Errorf("the cancelled job left %v", left)
		}
		if len(f.glob(".dcid/checkpoints/*")) != 1 {
			t.Error("the cancelled job's checkpoint is gone")
		}
	})
}

// checkJobs checks that both nodes worked, that each step was run to its end
// once, and that the killed one went on from its checkpoint.
func checkJobs(t *testing.T, f folder) {
	var provenance pipeline.Provenance
	data, err := os.ReadFile(f.path("out/provenance.json"))
	must(t, err, json.Unmarshal(data, &provenance))
	nodes, resumed, logs := map[string]bool{}, 0, ""
	for _, name := range f.glob(".dcid/jobs/*/*.log") {
		data, err := os.ReadFile(f.path(name))
		must(t, err)
		logs += string(data)
	}
	for _, step := range provenance.Steps {
		nodes[step.Origin.Notes["slurm node"]] = true
		if step.Origin.Notes["resumed"] != "" {
			resumed++
		}
		if n := strings.Count(logs, fmt.Sprintf("ran    %s (", step.Step)); n != 1 {
			t.Errorf("%s ran %d times", step.Step, n)
		}
	}
	if len(nodes) != 2 || !nodes["n1"] || !nodes["n2"] || resumed != 1 {
		t.Errorf("the nodes were %v, and %d steps resumed", nodes, resumed)
	}
}
