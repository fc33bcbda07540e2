package lut

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
)

func read(t *testing.T, name, text string) (map[int]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestEveryLayoutGivesTheSameNames(t *testing.T) {
	want := map[int]string{14: "3rd-Ventricle", 17: "Area 44"}
	for name, text := range map[string]string{
		"dseg.tsv":       "index\tname\tabbreviation\tmapping\n14\t3rd-Ventricle\t3V\t1\n17\tArea 44\tA44\t2\n",
		"pandas.csv":     ",Label,Region\n0,14,3rd-Ventricle\n1,17,Area 44\n",
		"names.csv":      "label,id\n3rd-Ventricle,14\nArea 44,17\n",
		"any.csv":        "structure name;code\n3rd-Ventricle;14\nArea 44;17\n",
		"headless.csv":   "\ufeff14,3rd-Ventricle\r\n17,Area 44\r\n",
		"headless.tsv":   "14\t3rd-Ventricle\t3V\n17\tArea 44\tA44\n",
		"plain.txt":      "14 3rd-Ventricle\n17 Area 44\n",
		"itk-snap.label": "# IDX -R- -G- -B- -A-- VIS MSH LABEL\n   14   204  182  142    1  1  1    \"3rd-Ventricle\"\n   17 220 216 20  0.5 1 1 \"Area 44\"\n",
	} {
		if got, err := read(t, name, text); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s gave %v, error %v", name, got, err)
		}
	}
	for name, text := range map[string]string{
		"FreeSurferColorLUT.txt": "#No. Label Name:   R   G   B   A\n\n14  3rd-Ventricle    204 182 142 0\n17  Left-Hippocampus  220 216 20  0\n",
		"aal.nii.txt":            "14 3rd-Ventricle 2001\r\n17 Left-Hippocampus 4101\r\n",
	} {
		if got, err := read(t, name, text); err != nil || !maps.Equal(got, map[int]string{14: "3rd-Ventricle", 17: "Left-Hippocampus"}) {
			t.Errorf("%s gave %v, error %v", name, got, err)
		}
	}
}

func TestNumberedNamesKeepTheirNumbers(t *testing.T) {
	if got, err := read(t, "names.txt", "1 Area 44 255 0 0\n2 Area 45 0 255 0\n"); err != nil || got[1] != "Area 44" || got[2] != "Area 45" {
		t.Errorf("got %v, error %v", got, err)
	}
}

func TestDoubtfulTablesAreRefused(t *testing.T) {
	_, err := read(t, "twice.csv", "1,a\n1,b\n")
	testenv.WantError(t, err, `the label 1 is both "a" and "b"`)
	_, err = read(t, "two.csv", "left,right,name\n1,2,a\n3,4,b\n")
	testenv.WantError(t, err, "the labels' numbers; call it index")
}
