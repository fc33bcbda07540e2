package glob

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestFind(t *testing.T) {
	dir := t.TempDir()
	files := fstest.MapFS{}
	for name := range strings.FieldsSeq(`t1/007_T1.nii t1/a_b_T1.nii t1/._007_T1.nii t1/_T1.nii t1/folder_T1.nii/x README
		s1/v1/s1_v1_T1.nii s1/v2/s1_v2_T1.nii s2/v1/s1_v1_T1.nii [1]/x.nii p_1_x/p_1.nii s3/s3_T1.nii s3/s3_run-2_T1.nii`) {
		files[name] = &fstest.MapFile{}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"t1/{id}_T1.nii":                  "[007][a_b]",
		"./t1//{ id }_*":                  "[007][a][a_b]",
		"t1/{id}*_T1.nii":                 "[0][007][a][a_][a_b]",
		"{id}_*/{id}.nii":                 "[p_1]",
		"{sub}/{ses}/*_T1.nii":            "[s1 v1][s1 v2][s2 v1]",
		"{sub}/{ses}/{sub}_{ses}_T1.nii":  "[s1 v1][s1 v2]",
		"{sub}/v2/s1_v2_T1.nii":           "[s1]",
		"[1]/{id}.nii":                    "[x]",
		"{sub}/{ses?}/{sub}{run?}_T1.nii": "[s1 v1 v1][s1 v2 v2][s3  ][s3  run-2]",
		"README":                          "[]",
		"nowhere/*":                       "",
	} {
		pattern, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		matches, err := pattern.Find(t.Context(), dir)
		got := ""
		for _, match := range matches {
			for _, values := range match.Readings {
				got += fmt.Sprint(values)
			}
		}
		if err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", "{id.nii", "{}.nii", "a/**/b", "{a?}/{a}", strings.Repeat("*a", 9)} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
