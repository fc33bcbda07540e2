package cli

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"
)

// writePicture draws a subject's voxels in grey, at one of three sizes if they are to be mixed.
func (f folder) writePicture(t failer, s subject, mixed bool) {
	width, voxels := 16, s.voxels()
	if mixed {
		width += 4 * (s.noise % 3)
	}
	picture := image.NewGray(image.Rect(0, 0, width, 32))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(2 * voxels[i*len(voxels)/len(picture.Pix)])
	}
	var file bytes.Buffer
	must(t, png.Encode(&file, picture))
	f.write(t, "pictures/"+s.id+".png", file.String())
}

func TestPredictPictures(t *testing.T) {
	const load = `run: load_images, images: "pictures/{id}.png", tables: people.csv`
	for name, data := range map[string]string{
		"plain": load, "resized": "run: downsample, data: cohort, shape: [12, 10], normalize: zscore", "mixed": "run: downsample, data: cohort, shape: [12, 12], aspect: pad",
	} {
		t.Run(name, func(t *testing.T) {
			f, cohort := folder(t.TempDir()), newCohort(60)
			f.writeTables(t, cohort, 0)
			var files []string
			for _, s := range cohort {
				f.writePicture(t, s, name == "mixed")
				files = append(files, "pictures/"+s.id+".png")
			}
			want := f.takeModel(t, fmt.Sprintf("params: {y1: y1, y2: y2}\nstages:\n  cohort: {%s}\n  data: {%s}", load, data), "[z]")
			f.wantPredictions(t, want, files...)
			scoring := append([]string{"predict", "out/z/model.dcid", "--table", "people.csv", "--out", "second"}, files...)
			f.start(t, scoring...).exits(t, 0)
			scored := f.start(t, scoring...).exits(t, 0) // The folder is there now.
			if !strings.Contains(scored.stdout.String(), "psi (predict)") {
				t.Errorf("--table printed %s", &scored.stdout)
			}

			f.write(t, "text.png", "not a picture")
			f.wantRefusal(t, 1, "text.png: it is not a PNG", "out/z/model.dcid", "none.png", files[0], "text.png")
			f.writePicture(t, subject{id: "wide", noise: 2}, true)
			if name == "plain" {
				f.wantRefusal(t, 1, "24 × 32 pixels", "out/z/model.dcid", "pictures/wide.png")
			} else {
				f.start(t, "predict", "out/z/model.dcid", "pictures/wide.png").exits(t, 0)
			}
		})
	}
}
