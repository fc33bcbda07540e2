package nifti

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
)

func TestFreeSurferFilesMatchNibabel(t *testing.T) {
	testenv.Files(t, "mgh", `
import json, nibabel as nb, numpy as np
values = np.arange(60).reshape(3, 4, 5, order="F")
affine = nb.affines.from_matvec(nb.eulerangles.euler2mat(0.3, -0.2, 1.4) * [-1, 2, 3], [5, -6, 7])
answers = {}
for name in "u1.mgz i2.mgz u2.mgz i4.mgh f4.mgz".split():
    nb.save(nb.MGHImage(values.astype(name[:2]), affine), name)
    image = nb.load(name)
    answers[name] = {"shape": [int(n) for n in image.shape], "affine": image.affine.tolist(), "probes": [{"index": [1, 2, 4], "value": image.get_fdata()[1, 2, 4]}]}
json.dump(answers, open("answers.json", "w"))
nb.save(nb.MGHImage(np.zeros((3, 4, 5, 2), "f4"), affine), "series.mgz")
open("short.mgh", "wb").write(open("i4.mgh", "rb").read()[:400])`, func(dir string) {
		var files map[string]*answers
		text, err := os.ReadFile(filepath.Join(dir, "answers.json"))
		if err != nil || json.Unmarshal(text, &files) != nil || len(files) != 5 {
			t.Fatalf("%d answers, error %v", len(files), err)
		}
		for name, want := range files {
			v, err := ReadVolume(filepath.Join(dir, name))
			if err != nil || !slices.Equal(v.Shape[:], want.Shape) {
				t.Fatalf("%s gave %v, error %v", name, v, err)
			}
			want.check(t, v.Shape[:], v.Affine, func(at int) float64 { return float64(v.Data[at]) }, 0)
		}
		for name, words := range map[string]string{"series.mgz": "it is 4D", "short.mgh": "cut short"} {
			_, err := ReadVolume(filepath.Join(dir, name))
			testenv.WantError(t, err, name, words)
		}
	})
}
