package cli

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/stages/model"
)

// The model was exported by the first release, from the stage `common` of the golden
// study, and the table is what that release predicted with it. Neither is ever written again.
func TestAModelOfFormatOneGivesTheSameNumbers(t *testing.T) {
	path, err := filepath.Abs("testdata/format-1/model.dcid")
	want, errWant := os.ReadFile("testdata/format-1/predicted.csv")
	must(t, err, errWant)
	f, args := folder(t.TempDir()), []string{"predict", path}
	for _, s := range newCohort(5) {
		f.writeScan(t, s)
		args = append(args, "scans/"+s.id+".nii")
	}
	got := f.start(t, args...).exits(t, 0).stdout.String()
	if !sketchText(string(want)).near(sketchText(got), tolerance) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnEditedModelIsRefused(t *testing.T) {
	original, err := zip.OpenReader("testdata/format-1/model.dcid")
	must(t, err)
	defer original.Close()
	for old, edited := range map[string]string{`"voxel":\[[^,]+`: `"voxel":[0`, `"offset":\[[^\]]*`: `"offset":[`, `"shape":\[\d+`: `"shape":[-1`} {
		var file bytes.Buffer
		w := zip.NewWriter(&file)
		for _, member := range original.File {
			data, err := fs.ReadFile(original, member.Name)
			if member.Name == "model.json" {
				data = regexp.MustCompile(old).ReplaceAll(data, []byte(edited))
			}
			out, errCreate := w.Create(member.Name)
			must(t, err, errCreate)
			_, err = out.Write(data)
			must(t, err)
		}
		path := filepath.Join(t.TempDir(), "edited.dcid")
		must(t, w.Close(), os.WriteFile(path, file.Bytes(), 0o666))
		_, err := model.Read(path)
		testenv.WantError(t, err, "cannot be used")
	}
}
