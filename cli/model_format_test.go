package cli

import (
	"os"
	"path/filepath"
	"testing"
)

// The model was exported by the first release, from the stage `common` of the golden
// study, and the table is what that release predicted with it. Neither is ever written again.
func TestAModelOfFormatOneGivesTheSameNumbers(t *testing.T) {
	model, err := filepath.Abs("testdata/format-1/model.dcid")
	want, errWant := os.ReadFile("testdata/format-1/predicted.csv")
	must(t, err, errWant)
	f, args := folder(t.TempDir()), []string{"predict", model}
	for _, s := range newCohort(5) {
		f.writeScan(t, s)
		args = append(args, "scans/"+s.id+".nii")
	}
	got := f.start(t, args...).exits(t, 0).stdout.String()
	if !sketchText(string(want)).near(sketchText(got), tolerance) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
