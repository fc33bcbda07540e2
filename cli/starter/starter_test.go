package starter

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

func TestFindPattern(t *testing.T) {
	cohort := table.New(
		table.Int("age", []int{1, 2, 31}), table.Text("sex", []string{"F", "M", "F"}),
		table.Text("subject", []string{"sub-01", "sub-02", "sub-10"}), table.Int("eid", []int{1, 2, 3}))
	for want, files := range map[string]string{
		"{eid}_T1.nii.gz":                   "1_T1.nii.gz 2_T1.nii.gz 3_T1.nii.gz 4_T1.nii.gz ._1_T1.nii.gz",
		"scan{eid}.nii*":                    "scan1.nii scan2.nii.gz scan3.nii",
		"{eid}/brain.hdr":                   "1/brain.hdr 1/brain.img 2/brain.hdr 3/brain.hdr",
		"{subject}-*_T1.nii":                "sub-01-HH-1211_T1.nii sub-02-Guys-77_T1.nii sub-10-HH-4_T1.nii",
		"{subject}/anat/{subject}_T1w.nii":  "sub-01/anat/sub-01_T1w.nii sub-02/anat/sub-02_T1w.nii sub-01/anat/sub-01_T2w.nii sub-02/anat/sub-02_T2w.nii sub-10/anat/sub-10_T2w.nii",
		"raw/{subject}_run-{run}_T1w.nii":   "raw/sub-01_run-1_T1w.nii raw/sub-01_run-2_T1w.nii raw/sub-10_run-1_T1w.nii m/sub-01_T1w_mask.nii m/sub-02_T1w_mask.nii m/sub-10_T1w_mask.nii",
		"{subject}/{session_id}/t1.nii":     "sub-01/ses-a/t1.nii sub-01/ses-b/t1.nii sub-02/ses-a/t1.nii",
		"no column that the tables share":   "a.nii b.nii",
		"holds no .nii, .nii.gz, .hdr or .mgz fi": "a.dcm",
	} {
		study := pipelinetest.New(t, nil)
		for file := range strings.FieldsSeq(files) {
			study.Write(file, "")
		}
		var got finding
		listed, err := listScans(study.Dir)
		if err == nil {
			got, err = findPattern(listed, cohort, cohort.Names())
		}
		if got.pattern != want && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %s, %v; want %s", got.pattern, err, want)
		}
	}
}

func TestLinkedScansAreFoundAndMissedOnesNamed(t *testing.T) {
	study := pipelinetest.New(t, nil)
	for _, name := range []string{"raw/s012.nii", "raw/s100.nii", "raw/s101.nii", "links/notes.txt"} {
		study.Write(name, "")
	}
	links := filepath.Join(study.Dir, "links")
	if err := errors.Join(os.Symlink("../raw", links+"/t1"), os.Symlink(".", links+"/loop")); err != nil {
		t.Skip(err)
	}
	r := Request{Scans: links, Tables: []string{study.Write("t.csv", "id,a,b\n12,5,6\n100,7,8\n101,9,3\n")}}
	got, err := New(r)
	if err != nil || !strings.HasPrefix(got.Notes[0], "2 of 3 scans fit t1/s{id}.nii and have a row\nt1/s012.nii is among the others") {
		t.Errorf("got %v, %v", got, err)
	}
	r.Scans += "/notes.txt"
	if _, err := New(r); !strings.Contains(fmt.Sprint(err), "notes.txt is not a folder") {
		t.Errorf("a file gives %v", err)
	}
}

// A template that is filled in from files with odd names must plan, which checks
// every setting and column.
func TestEveryTemplatePlans(t *testing.T) {
	study := pipelinetest.New(t, stages.Kinds)
	path := study.Write("a $b #1/traits.csv", "name;fat: \"kg\";cost ($)\nx;1,5;4\ny;2;5\nz;3;6\n")
	for _, name := range []string{"features1.parquet", "features2.parquet"} {
		features := table.New(table.Text("name", []string{"x"}), table.Float64("f", []float64{1}))
		if err := features.WriteParquet(filepath.Join(study.Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	var images strings.Builder
	if err := npy.Write(&images, array.Uint8, []int{3, 64, 64}, make([]byte, 3*64*64)); err != nil {
		t.Fatal(err)
	}
	study.Write("images.npy", images.String())
	for _, name := range []string{"x", "y", "z"} {
		study.Write("a $b #1/"+name+".nii", "")
	}
	for _, name := range Templates {
		r := Request{Template: name, Tables: []string{path}, Dir: study.Dir}
		switch name {
		case "scenes":
			r.Tables = nil
		case "scans":
			r.Scans = filepath.Dir(path)
		}
		manifest, err := New(r)
		if err != nil {
			t.Fatal(err)
		}
		plan, err := study.Plan(strings.Replace(string(manifest.Text), "# maps:", "maps:", 1))
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, manifest.Text)
		}
		plan.Close()
	}
}
