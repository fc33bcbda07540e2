//go:build unix

package cli

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 20, "how many runs TestKills kills")

// The study has items, checkpoints, references, a pool and a stacked table.
const (
	crashStudy = `
matrix: {seed: [1, 2, 3]}
stages:
  scenes: {run: render_shapes, count: 2000}
  split:  {run: split, data: scenes, seed: $seed}
  y:      {run: target, data: scenes, split: split, value: z(scale)}
  loud:   {run: shout, files: "scans/{id}.txt"}
  big:    {run: text, value: abc, times: 100000}
  net:    {run: grind, data: loud, rate: $seed, rounds: 5, pause: 5}
  all:    {run: join, parts: net, aside: big, over: seed}
  last:   {run: trace, join: all}
export: [y, net, all, last]
`
	crashSteps = 14
)

// crashFolder holds the study. It also returns the exports of a clean run, and how long that took.
func crashFolder(t *testing.T) (folder, map[string]string, time.Duration) {
	f := folder(t.TempDir())
	f.write(t, "study.yaml", crashStudy)
	for i := range 5 {
		f.write(t, fmt.Sprintf("scans/%d.txt", i), fmt.Sprint("scan ", i))
	}
	started := time.Now()
	if ran := f.run(t, "--cache", "clean-store", "--out", "clean").Ran; ran != crashSteps {
		t.Fatalf("a clean run has %d steps", ran)
	}
	return f, f.exports(t, "clean"), time.Since(started)
}

var ranLine = regexp.MustCompile(`(?m)^ran +(.*) \(`)

func TestKills(t *testing.T) {
	f, want, took := crashFolder(t)
	random := rand.New(rand.NewPCG(1, 2))
	for killed := 0; killed < *kills; {
		must(t, os.RemoveAll(f.path(".dcid")), os.RemoveAll(f.path("out")))
		var finished, stored []string
		for done := false; !done; {
			p := f.start(t, "run", "study.yaml", "--out", "out")
			timer := time.AfterFunc(time.Duration(random.Int64N(int64(took*2/3))), func() { _ = p.Process.Kill() })
			_ = p.Wait()
			timer.Stop()
			switch status := p.ProcessState.ExitCode(); status {
			case 0:
				done = true
			case -1:
				killed++
			default:
				t.Fatalf("after %d kills, status %d:\n%s", killed, status, &p.stderr)
			}
			for _, match := range ranLine.FindAllStringSubmatch(p.stderr.String(), -1) {
				if slices.Contains(finished, match[1]) {
					t.Fatalf("%s had finished, and ran again", match[1])
				}
				finished = append(finished, match[1])
			}
			now := f.glob(".dcid/artifacts/*/*")
			if slices.ContainsFunc(stored, func(name string) bool { return !slices.Contains(now, name) }) {
				t.Fatalf("the store had %v, and has %v", stored, now)
			}
			stored = now
		}
		f.wantExports(t, "out", want)
		f.start(t, "cache", "verify").exits(t, 0)
	}
}

func TestInterrupt(t *testing.T) {
	f, want, _ := crashFolder(t)
	p := f.start(t, "run", "study.yaml", "--set", "net.gate=never")
	waitFor(t, "a checkpoint", func() bool { return len(f.glob(".dcid/checkpoints/*")) > 0 })
	must(t, p.Process.Signal(os.Interrupt))
	p.exits(t, statusInterrupted)
	if left := slices.Concat(f.glob(".dcid/leases/*"), f.glob(".dcid/sessions/*"), f.glob("results")); len(left) > 0 {
		t.Errorf("the interrupted run left %v", left)
	}
	f.run(t, "--out", "out")
	f.wantExports(t, "out", want)
	if provenance, _ := os.ReadFile(f.path("out/provenance.json")); !strings.Contains(string(provenance), `"resumed"`) {
		t.Error("no step went on from its checkpoint")
	}
}

func TestFourRunsAtOnce(t *testing.T) {
	f, want, _ := crashFolder(t)
	var runs []*process
	for range 4 {
		runs = append(runs, f.start(t, "run", "study.yaml", "--json", "--out", "out", "--set", "net.gate=open", "--jobs", "1"))
	}
	// Each run has one core, so three checkpoints at once show that they share the work.
	waitFor(t, "three networks under way", func() bool { return len(f.glob(".dcid/checkpoints/*")) == 3 })
	f.write(t, "open", "")
	ran := 0
	for _, p := range runs {
		ran += p.exits(t, 0).outcome(t).Ran
	}
	if ran != crashSteps {
		t.Errorf("%d steps ran, want %d", ran, crashSteps)
	}
	f.wantExports(t, "out", want)
}

func TestCollectingBesideARun(t *testing.T) {
	f, want, _ := crashFolder(t)
	for round := range 3 {
		out := fmt.Sprint("out", round)
		p := f.start(t, "run", "study.yaml", "--json", "--out", out, "--set", "net.pause=40")
		ended := make(chan error)
		go func() { ended <- p.Wait() }()
		for running := true; running; {
			select {
			case err := <-ended:
				if running = false; err != nil {
					t.Fatalf("%v\n%s", err, &p.stderr)
				}
			default:
				f.start(t, "cache", "gc", "--max-size", "0").exits(t, 0)
			}
		}
		f.wantExports(t, out, want)
	}
}

// A limit on the size of files makes writes fail part-way, as a full disk does.
func TestWritesThatFail(t *testing.T) {
	f, want, _ := crashFolder(t)
	for _, blocks := range []string{"0", "1", "30", "250"} {
		p := f.command("sh", "-c", "ulimit -f "+blocks+"; exec dcid run study.yaml --out out")
		must(t, p.Start())
		if p.exits(t, statusFailed); !strings.Contains(p.stderr.String(), "file too large") {
			t.Errorf("with %s blocks:\n%s", blocks, &p.stderr)
		}
		f.start(t, "cache", "verify").exits(t, 0)
	}
	if result := f.run(t, "--out", "out"); result.Cached == 0 {
		t.Error("nothing that finished was kept")
	}
	f.wantExports(t, "out", want)
}

func TestFullDisk(t *testing.T) {
	f, want, _ := crashFolder(t)
	disk := f.path("disk")
	must(t, os.Mkdir(disk, 0o777))
	mount := func(options string) error {
		return exec.Command("mount", "-t", "tmpfs", "-o", options, "tmpfs", disk).Run()
	}
	if err := mount("size=400k"); err != nil {
		t.Skipf("needs the right to mount a small file system: %v", err)
	}
	defer func() { must(t, exec.Command("umount", disk).Run()) }()
	run := []string{"run", "study.yaml", "--cache", "disk", "--out", "out"}
	if p := f.start(t, run...).exits(t, statusFailed); !strings.Contains(p.stderr.String(), "no space left on device") {
		t.Errorf("the cause is not named:\n%s", &p.stderr)
	}
	must(t, mount("remount,size=4m"))
	f.start(t, run...).exits(t, 0)
	f.wantExports(t, "out", want)

	// With not a block left, the store still serves what it has, and can be emptied.
	_ = os.WriteFile(filepath.Join(disk, "filler"), make([]byte, 5<<20), 0o666)
	if result := f.run(t, "--cache", "disk"); result.Cached != crashSteps {
		t.Errorf("a full store served %d steps", result.Cached)
	}
	f.start(t, "cache", "gc", "--cache", "disk", "--max-size", "0").exits(t, 0)
	if left := f.glob("disk/artifacts/*/*"); len(left) > 0 {
		t.Errorf("gc left %v", left)
	}
}

func TestReadOnlyStore(t *testing.T) {
	f, want, _ := crashFolder(t)
	setModes := func(mode fs.FileMode) {
		must(t, filepath.WalkDir(f.path("clean-store"), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				return os.Chmod(path, mode)
			}
			return err
		}))
	}
	setModes(0o555)
	defer setModes(0o755)
	run := func(status int, args ...string) *process {
		p := f.command("dcid", append([]string{"run", "study.yaml", "--cache", "clean-store", "--out", "out"}, args...)...)
		if os.Getuid() == 0 { // Modes do not bind root.
			const nobody = 65534
			p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			bin := filepath.Dir(p.Path)
			must(t, os.Chmod(string(f), 0o777), os.Chmod(f.path(".."), 0o755), os.Chmod(bin, 0o755), os.Chmod(filepath.Dir(bin), 0o755), os.Chmod(p.Path, 0o755))
		}
		must(t, p.Start())
		return p.exits(t, status)
	}
	run(0)
	f.wantExports(t, "out", want)
	if p := run(statusFailed, "--set", "big.times=5"); !strings.Contains(p.stderr.String(), "cannot write to the store") {
		t.Errorf("the cause is not named:\n%s", &p.stderr)
	}
}

func TestEveryFileTruncated(t *testing.T) {
	f, want, _ := crashFolder(t)
	for _, pattern := range []string{"artifacts/*/*/*.parquet", "artifacts/*/*/out.txt", "artifacts/*/*/record.*", "[abi]*/*/*", "notes/*"} {
		for _, name := range f.glob("clean-store/" + pattern) {
			if info, err := os.Stat(f.path(name)); err == nil && !info.IsDir() {
				must(t, os.Chmod(f.path(name), 0o644), os.Truncate(f.path(name), info.Size()/2))
			}
		}
		must(t, os.RemoveAll(f.path("out")))
		f.run(t, "--cache", "clean-store", "--out", "out")
		f.wantExports(t, "out", want)
	}
}
