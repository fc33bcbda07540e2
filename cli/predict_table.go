package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dcid/dcid/cli/starter"
	"github.com/dcid/dcid/export"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline"
	"github.com/dcid/dcid/pipeline/manifest"
	"github.com/dcid/dcid/pipeline/store"
	"github.com/dcid/dcid/stages/inference"
	"github.com/dcid/dcid/stages/model"
)

// scoredStage has the name that a study's own surrogates usually have, so that the two exports read alike.
const scoredStage = "psi"

type settings = map[string]any

// score runs a study of two stages: the cohort, and the model's scores in it.
func (o *predictOptions) score(ctx context.Context, m *model.Model, modelPath string, files []string) error {
	extension := strings.ToLower(filepath.Ext(o.out))
	toFile := slices.Contains(predictExtensions, extension)
	o.study.out = cmp.Or(o.out, filepath.Join(resultsFolder, "predict"))
	if toFile {
		o.study.out = o.out[:len(o.out)-len(extension)]
		if err := checkReplaceable(o.out, nil); err != nil {
			return err
		}
	}
	cohort := settings{"tables": o.tables, "id": o.id}
	if o.id == nil && m.Scans != nil {
		// A table that cannot be read as it is fails in the loader, whose message names the setting.
		if id, err := starter.IDColumn(o.tables, files); err == nil && id != "" {
			cohort["id"] = id
		}
	}
	scored := settings{"run": inference.Predict.Name, "model": modelPath, "data": "cohort", "group": o.group, "keep": o.keep}
	if err := o.describeImages(m, files, cohort, scored); err != nil {
		return err
	}
	text, err := json.Marshal(settings{"stages": settings{"cohort": cohort, scoredStage: scored}})
	if err != nil {
		return err
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, bytes.ReplaceAll(text, []byte("$"), []byte("$$")), "", "  ") // It is valid.
	if o.study.manifest, err = manifest.Parse("predict", indented.Bytes(), ".", o.study.sets); err != nil {
		return err
	}
	o.study.engine.Backend = o.backend
	if toFile {
		o.study.after = o.copyPredictions
	}
	return o.study.run(ctx, "")
}

func (o *predictOptions) describeImages(m *model.Model, files []string, cohort, scored settings) (err error) {
	if m.TakesPictures() && len(o.masks) == 0 {
		cohort["run"] = "load_images"
		cohort["paths"], err = o.listFiles([][]string{files})
		return err
	}
	if m.Scans == nil {
		if len(files) > 1 || len(o.masks) > 0 {
			return wrongCall("with --table, a model of arrays takes one file, and no --mask")
		}
		if cohort["run"], cohort["images"] = "load_arrays", files[0]; o.array != "" {
			cohort["array"] = o.array
		}
		return nil
	}
	subjects, err := m.Scans.Subjects(files, o.masks)
	if err != nil {
		return err
	}
	var masks []settings
	paths := make([][]string, m.Scans.Channels())
	for _, subject := range subjects {
		for channel, path := range subject.Scans {
			paths[channel] = append(paths[channel], path)
		}
		if subject.Mask != "" {
			masks = append(masks, settings{"scan": subject.Scans[0], "mask": subject.Mask})
		}
	}
	cohort["run"], scored["masks"] = "load_nifti", masks
	cohort["paths"], err = o.listFiles(paths)
	return err
}

// listFiles writes the table of each channel's paths that the exported manifest names, in the export folder.
func (o *predictOptions) listFiles(given [][]string) (string, error) {
	paths := make([][]string, len(given))
	for channel, own := range given {
		for _, path := range own {
			absolute, err := filepath.Abs(path)
			if err != nil {
				return "", err
			}
			paths[channel] = append(paths[channel], absolute)
		}
	}
	list, hash := table.New(table.Text("path", paths[0])), store.NewHash().Add(slices.Concat(paths...)...)
	for i, own := range paths[1:] {
		list = list.With(table.Text(fmt.Sprint("path", i+2), own))
	}
	path := filepath.Join(o.study.out, fmt.Sprintf("scans-%.12s.parquet", hash.Digest()))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, export.WriteTable(path, list)
}

func (o *predictOptions) copyPredictions(plan *pipeline.Plan) error {
	t, err := table.ReadParquet(plan.Steps[len(plan.Steps)-1].Artifact().Path(inference.ModelPredictionsFile))
	if err == nil {
		err = checkReplaceable(o.out, t.Names())
	}
	if err != nil {
		return err
	}
	return export.WriteTable(o.out, t)
}
