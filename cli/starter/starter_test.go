package starter

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/imaging/volume"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
	"github.com/dcid/dcid/io/nifti"
	"github.com/dcid/dcid/io/npy"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages"
)

// tinyScan is a NIfTI file of eight voxels.
func tinyScan(t *testing.T) string {
	var file strings.Builder
	if err := nifti.Write(&file, &volume.Volume{Shape: [3]int{2, 2, 2}, Affine: volume.Identity(), Data: make([]float32, 8)}); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// A layout is a cohort of twelve. In its lines, # stands for a subject's number and
// % for the number of its row, which is another. A line after "odd " or "even " is for half of the subjects.
type layout struct {
	files  []string
	tables [][]string // each a header and lines
	// pattern is what init should write, or words of its error. The cohort should have so many rows.
	pattern string
	rows    int
}

func (l layout) expand(lines []string) (all []string) {
	for row := 1; row <= 12; row++ {
		subject := row*5%12 + 1
		for _, line := range lines {
			if !strings.HasPrefix(line, []string{"odd ", "even "}[subject%2]) {
				line = strings.TrimPrefix(strings.TrimPrefix(line, "odd "), "even ")
				all = append(all, strings.NewReplacer("##", fmt.Sprintf("%02d", subject), "#", fmt.Sprint(subject), "%", fmt.Sprint(row)).Replace(line))
			}
		}
	}
	return all
}

var participants = [][]string{{"participant_id,age,iq", "sub-##,#.5,1%0"}}

var layouts = map[string]layout{
	"BIDS with series and maps": {[]string{"sub-##/anat/sub-##_T1map.nii", "sub-##/anat/sub-##_T1w.nii", "sub-##/anat/sub-##_T2w.nii", "sub-##/fmap/sub-##_magnitude1.nii",
		"sub-##/func/sub-##_run-1_bold.nii", "sub-##/func/sub-##_run-2_bold.nii", "derivatives/p/sub-##/anat/sub-##_T1w.nii"}, participants, "{participant_id}/anat/{participant_id}_T1w.nii", 12},
	"BIDS with runs for some": {[]string{"odd sub-##/anat/sub-##_T1w.nii", "even sub-##/anat/sub-##_run-1_T1w.nii.gz", "even sub-##/anat/sub-##_run-2_T1w.nii"},
		participants, "{participant_id}/anat/{participant_id}{scan?}_T1w.nii*", 18},
	"BIDS with sessions for some": {[]string{"odd sub-##/anat/sub-##_T1w.nii", "even sub-##/ses-a/anat/sub-##_ses-a_T1w.nii", "even sub-##/ses-b/anat/sub-##_ses-b_T1w.nii"},
		participants, "{participant_id}/{session_id?}/anat/{participant_id}*_T1w.nii", 18},
	"BIDS with two acquisitions": {[]string{"sub-##/ses-a/anat/sub-##_ses-a_acq-hi_run-1_T1w.nii", "odd sub-##/ses-a/anat/sub-##_ses-a_acq-low_run-1_T1w.nii"},
		participants, "{participant_id}/{session_id}/anat/{participant_id}_{session_id}_acq-hi_run-{run}_T1w.nii", 12},
	"BIDS with echoes": {[]string{"sub-##/anat/sub-##_echo-1_T1w.nii", "sub-##/anat/sub-##_echo-2_T1w.nii"}, participants, "{participant_id}_echo-1_T1w.nii", 12},
	"BIDS with runs in some sessions": {[]string{"sub-##/ses-a/sub-##_ses-a_T1w.nii", "odd sub-##/ses-b/sub-##_ses-b_run-1_T1w.nii", "odd sub-##/ses-b/sub-##_ses-b_run-2_T1w.nii"},
		participants, "{participant_id}_{session_id}{scan?}_T1w.nii", 24},
	"only series":         {[]string{"sub-##/func/sub-##_bold.nii"}, participants, "anatomical scans", 0},
	"sites in names":      {[]string{"odd sub-##-HH-1%_T1.nii", "even sub-##-Guys-%_T1.nii"}, participants, "{participant_id}-*_T1.nii", 12},
	"numbers beside runs": {[]string{"sub-#/sub-#_run-1.nii", "sub-#/sub-#_run-2.nii"}, [][]string{{`"",participant_id,age,iq`, `"%",#,#.5,1%0`}}, "sub-{participant_id}/sub-{participant_id}_run-{run}.nii", 24},
	"only row numbers":    {[]string{"s#.nii"}, [][]string{{`"",age,iq`, `"%",#.5,1%0`}}, "row numbers", 0},
	"two columns of ids":  {[]string{"s#.nii"}, [][]string{{"scan_id,subject_id,age,iq", "%,#,#.5,1%0"}}, "name the right one with --id", 0},
	"ADNI by subject": {[]string{"002_S_00##/MPRAGE/2006-04-18_08_20_30.0/I45%/ADNI_002_S_00##_MR_MPRAGE_S13%_I45%.nii", "odd 002_S_00##/MP-RAGE/2007-01-0%_10_00_00.0/I77%/ADNI_002_S_00##_MR_MP-RAGE_S2%_I77%.nii",
		"even 002_S_00##/Brain_Mask/2006-04-18_08_20_30.0/I9%/ADNI_002_S_00##_MR_Brain_Mask_S13%_I9%.nii"},
		[][]string{{"RID,PTID,VISCODE,AGE,MMSE", "#,002_S_00##,m06,0,2%", "#,002_S_00##,bl,#.5,3%"}}, "", 18},
	"ADNI by image": {[]string{"002_S_00##/MPRAGE/2006-04-18/I45%/ADNI_002_S_00##_I45%.nii", "002_S_00##/MPRAGE/2007-04-18/I77%/ADNI_002_S_00##_I77%.nii"},
		[][]string{{"Image Data ID,Subject,Visit,Age,Weight", "I45%,002_S_00##,1,#.5,7%", "I77%,002_S_00##,2,#.5,8%"}}, "", 24},
	"ABIDE": {[]string{"odd UM_1/00500##/session_1/anat_1/mprage.nii", "even NYU/00500##/session_1/anat_1/mprage.nii", "odd UM_1/00500##/session_1/rest_1/rest.nii"},
		[][]string{{",Unnamed: 0,SITE_ID,SUB_ID,DX_GROUP,AGE_AT_SCAN,FIQ", "%,%,NYU,500##,1,#.5,1%0"}}, "*/{SUB_ID}/session_1/anat_1/mprage.nii", 12},
	"OASIS": {[]string{"odd disc1/OAS1_00##_MR1/SUBJ_111/OAS1_00##_MR1_mpr_n4_anon_sbj_111.nii", "even disc2/OAS1_00##_MR1/SUBJ_111/OAS1_00##_MR1_mpr_n3_anon_sbj_111.nii",
		"odd disc1/OAS1_00##_MR1/FSL_SEG/OAS1_00##_MR1_mpr_n4_masked_gfc_fseg.nii"}, [][]string{{"ID,M/F,Age,eTIV", "OAS1_00##_MR1,F,#.5,1%00"}}, "disc*/{ID}/SUBJ_111/{ID}_mpr_n*_anon_sbj_111.nii", 12},
	"a table of visits": {[]string{"sub-##/ses-1/sub-##_ses-1_T1w.nii", "odd sub-##/ses-2/sub-##_ses-2_T1w.nii"},
		[][]string{{"participant_id,iq", "sub-##,1%0"}, {"participant_id,visit,age", "sub-##,1,#.5", "sub-##,2,#.5"}}, "{participant_id}/ses-{visit}/{participant_id}_ses-{visit}_T1w.nii", 18},
	"FreeSurfer's table first": {[]string{"sub-##_T1w.nii"}, [][]string{{"Measure:volume,Left-Hippocampus", "sub-##,40%"}, {"participant_id,serial,age", "sub-##,70##,#.5"}}, "{participant_id}_T1w.nii", 12},
}

func TestLayouts(t *testing.T) {
	for name, l := range layouts {
		t.Run(name, func(t *testing.T) {
			study := pipelinetest.New(t, stages.Kinds)
			r := Request{Scans: filepath.Join(study.Dir, "in"), Dir: study.Dir}
			for _, file := range l.expand(l.files) {
				study.Write("in/"+file, tinyScan(t))
			}
			for i, lines := range l.tables {
				r.Tables = append(r.Tables, study.Write(fmt.Sprint(i, ".csv"), lines[0]+"\n"+strings.Join(l.expand(lines[1:]), "\n")))
			}
			got, err := New(r)
			if l.rows == 0 {
				testenv.WantError(t, err, l.pattern)
				return
			} else if err != nil {
				t.Fatal(err)
			}
			text := string(got.Text)
			if !strings.Contains(text, l.pattern+`"`) || !regexp.MustCompile(`(?i)y[12]: "age`).MatchString(text) || regexp.MustCompile(`(?i)numbers:.*(id\b|serial|unnamed|column1|visit)`).MatchString(text) {
				t.Errorf("the manifest is\n%s", text)
			}
			cohort := text[strings.Index(text, "stages:"):strings.Index(text, "\n  scans:")]
			checkCohort(t, study.Run(cohort), l.rows)
		})
	}
}

func checkCohort(t *testing.T, result *pipelinetest.Result, rows int) {
	cohort, err := table.ReadParquet(result.Artifact("cohort").Path("table.parquet"))
	if err != nil || cohort.Len() != rows {
		t.Fatalf("the cohort has %q (%v), want %d rows", cohort.IDs(), err, rows)
	}
	ages := map[float64]bool{}
	for _, age := range columnOf(cohort, cohort.Names()[slices.IndexFunc(cohort.Names(), func(name string) bool { return strings.EqualFold(name[:min(3, len(name))], "age") })]).Numbers() {
		ages[age] = true
	}
	if len(ages) != 12 {
		t.Errorf("the cohort has the ages %v", ages)
	}
}

func TestLinkedScansAreFoundAndMissedOnesNamed(t *testing.T) {
	study := pipelinetest.New(t, nil)
	for _, name := range []string{"raw/s13.nii", "raw/s100.nii", "raw/s101.nii", "links/notes.txt"} {
		study.Write(name, "")
	}
	links := filepath.Join(study.Dir, "links")
	if err := errors.Join(os.Symlink("../raw", links+"/t1"), os.Symlink(".", links+"/loop")); err != nil {
		t.Skip(err)
	}
	r := Request{Scans: links, Tables: []string{study.Write("t.csv", "id,a,b\n12,5,6\n100,7,8\n101,9,3\n")}}
	got, err := New(r)
	if err != nil || !strings.HasPrefix(got.Notes[0], "2 of 3 scans fit t1/s{id}.nii and have a row\nt1/s13.nii is among the others") {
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
	study.Write("pictures/x.jpg", "")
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
