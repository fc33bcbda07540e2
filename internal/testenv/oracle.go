package testenv

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

// Oracles' answers are committed under each package's testdata/oracle, so that
// tests run without Python. With DCID_RECORD=1 the tests write them again.
const recordAgain = "record it with DCID_RECORD=1 go test"

func recording() bool { return os.Getenv("DCID_RECORD") != "" }

// live reports whether the oracles are to be run too. Under CI they must be.
func live() bool { return os.Getenv("DCID_PYTHON") != "" || os.Getenv("CI") != "" || recording() }

// Answer is what a Python script prints, as recorded in testdata/oracle/NAME.
// Where Python is at hand the script is run too, and must print the same, each
// number to within the tolerance, absolute or relative. The script's inputs
// must be the same on every run.
func Answer(t testing.TB, name string, tolerance float64, script string, args ...string) []byte {
	t.Helper()
	if !live() {
		return record(t, name, nil)
	}
	fresh := Python(t, script, args...)
	recorded := record(t, name, fresh)
	if err := agree(string(recorded), string(fresh), tolerance); err != nil {
		t.Errorf("the oracle's answer is not the recorded %s: %v; if that is meant, %s", name, err, recordAgain)
	}
	return recorded
}

// Files calls check on a folder of the files that a Python script writes in its
// working directory, as recorded in testdata/oracle/NAME.zip. Where Python is at
// hand, check is also called on files written now. The two sets are not
// compared, since libraries put their versions and the time into files.
func Files(t testing.TB, name, script string, check func(dir string)) {
	t.Helper()
	var fresh bytes.Buffer
	if live() {
		dir := t.TempDir()
		Python(t, "import os, sys\nos.chdir(sys.argv.pop())\n"+script, dir)
		if recording() {
			archive := zip.NewWriter(&fresh)
			must(t, archive.AddFS(os.DirFS(dir)))
			must(t, archive.Close())
		}
		check(dir)
	}
	recorded := record(t, name+".zip", fresh.Bytes())
	archive, err := zip.NewReader(bytes.NewReader(recorded), int64(len(recorded)))
	must(t, err)
	dir := t.TempDir()
	must(t, os.CopyFS(dir, archive))
	check(dir)
}

// record reads a record, which it first replaces with fresh if it is recording.
func record(t testing.TB, name string, fresh []byte) []byte {
	t.Helper()
	path := filepath.Join(start, "testdata", "oracle", name)
	if recording() {
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, fresh, 0o666))
	}
	recorded, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; %s", err, recordAgain)
	}
	return recorded
}

var number = regexp.MustCompile(`-?\d+(\.\d*)?([eE][-+]?\d+)?`)

// agree compares two texts: their numbers to within a tolerance, and the rest exactly.
func agree(recorded, fresh string, tolerance float64) error {
	if number.ReplaceAllString(recorded, "0") != number.ReplaceAllString(fresh, "0") {
		return fmt.Errorf("it is now %.200q", fresh)
	}
	now := number.FindAllString(fresh, -1)
	for i, then := range number.FindAllString(recorded, -1) {
		a, _ := strconv.ParseFloat(then, 64)
		b, _ := strconv.ParseFloat(now[i], 64)
		if !scalar.EqualWithinAbsOrRel(a, b, tolerance, tolerance) {
			return fmt.Errorf("number %d was %s and is now %s", i+1, then, now[i])
		}
	}
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
