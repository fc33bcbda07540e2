// Package testenv finds what some tests need beyond Go: the shared data folder,
// Python with the oracle packages, and other programs. A test that lacks one is
// skipped with the reason, except under CI, where it fails. [Answer] and [Files]
// serve recorded answers, so that tests against an oracle need no Python.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Missing skips the test, or fails it when the variable CI is set.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root is the folder that holds go.mod, above the one that the program started in.
func Root() string { return root }

// start is the folder of the package under test. Some tests leave it.
var start, _ = os.Getwd()

var root = func() string {
	dir := start
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Shared is the path of a file or folder under ../shared, beside the checkout.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Root(), "..", "shared"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs the shared data folder: %v", err)
	}
	return path
}

// Python runs a script with the interpreter that DCID_PYTHON names, and
// returns its standard output.
func Python(t testing.TB, script string, args ...string) []byte {
	t.Helper()
	python := os.Getenv("DCID_PYTHON")
	if python == "" {
		Missing(t, "needs DCID_PYTHON, a Python with the oracle packages: ../shared/peers/setup.sh prints one")
	}
	cmd := exec.CommandContext(t.Context(), python, append([]string{"-c", script + leave}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s", err, &stderr)
	}
	return out
}

// WantError fails the test unless there is an error with all these words in it.
func WantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("error %v, want %q in it", err, word)
		}
	}
}

// leave ends a script once its files are closed, without shutting the interpreter
// down: PyArrow's threads abort the process if they outlive that.
const leave = `
import gc, os, sys
def leave(collect=gc.collect, flush=sys.stdout.flush, exit=os._exit, names=globals()):
    names.clear()
    collect()
    flush()
    exit(0)
if "pyarrow.lib" in sys.modules:
    leave()
`
