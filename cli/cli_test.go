package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dcid/dcid/internal/toy"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/stages"
)

// TestMain puts on the PATH a dcid that also knows the toy kinds.
func TestMain(m *testing.M) {
	toys := slices.DeleteFunc(slices.Clone(toy.Kinds), func(kind pipeline.Kind) bool { return kind.Name == "pick" }) // dcid has its own
	testscript.Main(m, map[string]func(){
		"dcid": func() { os.Exit(Main(slices.Concat(stages.Kinds, toys))) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// exits N ARG… runs dcid and checks its exit status.
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			status := 0
			if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("dcid", args[1:]...)); ok {
				status = exit.ExitCode()
			}
			if strconv.Itoa(status) != args[0] {
				ts.Fatalf("exit status %d, want %s", status, args[0])
			}
		},
	}})
}

// A failer is a test or a property test.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatalf("%v", err)
	}
}

// A folder is where a test runs dcid.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) write(t failer, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(f.path(name)), 0o777), os.WriteFile(f.path(name), []byte(content), 0o666))
}

// A process is a run of dcid.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (f folder) command(program string, args ...string) *process {
	p := &process{Cmd: exec.Command(program, args...)}
	p.Dir, p.Stdout, p.Stderr = string(f), &p.stdout, &p.stderr
	p.Env = append(os.Environ(), "DCID_CACHE=")
	return p
}

func (f folder) start(t failer, args ...string) *process {
	t.Helper()
	p := f.command("dcid", args...)
	must(t, p.Start())
	return p
}

// exits waits for the process, and checks its status.
func (p *process) exits(t failer, status int) *process {
	t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, want status %d\n%s%s", p.Args, err, status, &p.stdout, &p.stderr)
	}
	return p
}

func (p *process) outcome(t failer) (result outcome) {
	t.Helper()
	must(t, json.Unmarshal(p.stdout.Bytes(), &result))
	return result
}

// run runs study.yaml, which must succeed.
func (f folder) run(t failer, args ...string) outcome {
	t.Helper()
	return f.start(t, append([]string{"run", "study.yaml", "--json"}, args...)...).exits(t, 0).outcome(t)
}

// exports reads the results in an export folder: all that is in the stages' folders.
func (f folder) exports(t failer, out string) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(f.path(out))
	must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name[0] == '.' || !strings.Contains(name, "/") {
			return err
		}
		data, err := fs.ReadFile(root, name)
		files[name] = string(data)
		return err
	}))
	return files
}

func (f folder) wantExports(t failer, out string, want map[string]string) {
	t.Helper()
	got := f.exports(t, out)
	for name, content := range want {
		if got[name] != content {
			t.Fatalf("%s/%s differs from a clean run's", out, name)
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s has %v, and a clean run %v", out, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
	}
}

func (f folder) glob(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(string(f)), pattern)
	return names
}

func waitFor(t failer, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
