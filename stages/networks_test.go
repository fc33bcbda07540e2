package stages

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/table"
	"github.com/dcid/dcid/pipeline/pipelinetest"
	"github.com/dcid/dcid/stages/artifact"
	"github.com/dcid/dcid/stages/model"
	"github.com/dcid/dcid/trainer"
)

// outsideStudy has the small networks that PyTorch exported, in the folder networks.
func outsideStudy(t *testing.T, study *pipelinetest.Study) *pipelinetest.Study {
	if err := os.CopyFS(filepath.Join(study.Dir, "networks"), os.DirFS("../trainer/onnx/testdata/networks")); err != nil {
		t.Fatal(err)
	}
	return study
}

// featuresOf has a stage's features, column after column.
func featuresOf(t *testing.T, result *pipelinetest.Result, stage string) (values []float64) {
	t.Helper()
	for _, column := range stageTable(t, result, stage, artifact.FeaturesFile).Columns() {
		if column.Name() != table.ID {
			values = append(values, column.Numbers()...)
		}
	}
	return values
}

func checkClose(t *testing.T, what string, got, want []float64) {
	t.Helper()
	if len(got) != len(want) || len(got) == 0 {
		t.Fatalf("%s: %d values, want %d", what, len(got), len(want))
	}
	if off := floats.Distance(got, want, math.Inf(1)); !(off < 1e-4) {
		t.Errorf("%s are off by %g", what, off)
	}
}

func TestPretrainedResNetsOnPhotographs(t *testing.T) {
	photos, networks := testenv.Shared(t, "data", "photos"), testenv.Shared(t, "data", "networks")
	study := pipelinetest.New(t, Kinds)
	result := study.Run(fmt.Sprintf(`
stages:
  photos: {run: load_images, images: "%s/{label}/{name}.jpg", where: label == "cat" or label == "ship"}
  few:    {run: load_images, images: "%[1]s/{label}/0000.jpg"}
  split:  {run: split, data: photos, test: 0.5, validation: 0}
  label:  {run: target, data: photos, split: split, value: label}
  r20:    {run: load_network, path: "%s/resnet20.onnx", <<: &cifar {mean: [0.485, 0.456, 0.406], sd: [0.229, 0.224, 0.225],
           classes: [airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]}}
  r56:    {run: load_network, path: "%[2]s/resnet56.onnx", <<: *cifar}
  out20:  {run: extract, network: r20, data: few, layer: output}
  out56:  {run: extract, network: r56, data: few, layer: output}
  inner:  {run: extract, network: r20, data: few, layer: /layer3/layer3.2/Relu_1_output_0, pool: true}
  last:   {run: extract, network: r20, data: few}
  both:   {run: compare, a: r20, b: r56, data: photos, split: split, target: label, count: 8}
  fooled: {run: attack, source: r20, data: photos, split: split, target: label, count: 20, epsilon: 0.05, steps: 3, step: 0.4}
  tuned:  {run: train, init: r20, freeze: /layer3/layer3.1/Relu_1_output_0, data: photos, split: split, target: label, epochs: 6, batch: 12, recipe: plain}
`, photos, networks))
	var want [2][]float64
	if err := json.Unmarshal(testenv.Answer(t, "resnets.json", 1e-4, `
import json, sys, numpy as np, onnxruntime
x = ((np.load(sys.argv[1]) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(0, 3, 1, 2).astype("f4")
print(json.dumps([onnxruntime.InferenceSession(f"{sys.argv[2]}/resnet{n}.onnx").run(None, {"image": x})[0].T.ravel().astype(float).round(6).tolist() for n in (20, 56)]))`,
		exportedImages(t, result.Artifact("few")), networks), &want); err != nil {
		t.Fatal(err)
	}
	checkClose(t, "ResNet-20's logits", featuresOf(t, result, "out20"), want[0])
	checkClose(t, "ResNet-56's logits", featuresOf(t, result, "out56"), want[1])
	checkClose(t, "the last block's means", featuresOf(t, result, "inner"), featuresOf(t, result, "last"))
	if pairs := stageTable(t, result, "both", "layers.parquet").Len(); pairs != 12*12 {
		t.Errorf("%d pairs of layers are compared", pairs)
	}
	checkPicture(t, result, "both", "gradcam.png", 5)
	accuracy := stageTable(t, result, "fooled", "accuracy.parquet")
	if clean, attacked := valueWhere(t, accuracy, "accuracy", "attack=none"), valueWhere(t, accuracy, "accuracy", "attack=pgd"); clean < 0.5 || attacked > 0.1 {
		t.Errorf("ResNet-20 gets %v of the photographs right, and %v under attack", clean, attacked)
	}
	if tuned := valueWhere(t, stageTable(t, result, "tuned", "fit.parquet"), "accuracy", "part=test"); tuned < 0.9 {
		t.Errorf("fine-tuned, it gets %v right", tuned)
	}
}

func TestPenaltiesOnPicturesWhoseShapeThePlanDoesNotKnow(t *testing.T) {
	result := pipelinetest.New(t, Kinds).Run(fmt.Sprintf(`
stages:
  photos: {run: load_images, images: "%s/{label}/{name}.jpg", where: label == "cat" or label == "ship"}
  split:  {run: split, data: photos, test: 0.4, validation: 0}
  label:  {run: target, data: photos, split: split, value: label}
  r20:    {run: load_network, path: "%s/resnet20.onnx"}
  first:  {run: train, <<: &brief {data: photos, split: split, target: label, epochs: 1}}
  second: {run: train_independent, init: r20, against: first, <<: *brief}
  both:   {run: compare, a: second, b: first, data: photos, split: split, values: 64}
`, testenv.Shared(t, "data", "photos"), testenv.Shared(t, "data", "networks")))
	got := valueWhere(t, stageTable(t, result, "second", artifact.DependenceFile), "dcor")
	want := valueWhere(t, stageTable(t, result, "both", "layers.parquet"), "dcor", "layer_a=features", "layer_b=features")
	checkClose(t, "the features' dCor", []float64{got}, []float64{want})
}

const smallScenes = `
stages:
  scenes: {run: render_shapes, count: 150}
  small:  {run: downsample, data: scenes, shape: [16, 16], normalize: none}
  split:  {run: split, data: scenes, test: 0.4}
  size:   {run: target, data: scenes, split: split, value: scale}
  hue:    {run: target, data: scenes, split: split, value: floor_hue}
  vit:    {run: load_network, path: networks/attention.dynamo.onnx, mean: 0.4, sd: 0.2}
  cnn:    {run: load_network, path: networks/blocks.script.onnx, shape: [16, 16]}
`

func exportInto(t *testing.T, study *pipelinetest.Study, result *pipelinetest.Result, stages ...string) {
	t.Helper()
	for _, stage := range stages {
		dir := filepath.Join(study.Dir, stage)
		if err := os.Mkdir(dir, 0o777); err != nil {
			t.Fatal(err)
		}
		if err := result.Artifact(stage).Export(t.Context(), dir); err != nil {
			t.Fatal(err)
		}
	}
}

func TestImportedNetworksServeInAStudyAndItsModel(t *testing.T) {
	study := outsideStudy(t, pipelinetest.New(t, Kinds))
	result := study.Run(smallScenes + `
  a:      {run: extract, network: vit, data: small}
  blind:  {run: train_independent, init: cnn, against: vit, target: hue, <<: &brief {data: small, split: split, epochs: 1, batch: 16}}
  b:      {run: extract, network: blind, data: small}
  pairs:  {run: cca, a: a, b: b, split: split}
  z:      {run: shared, cca: pairs, y1: size, y2: hue, threshold: 0}
  where:  {run: saliency, shared: z, data: small, count: 4, paths: 1}
  code:   {run: disentangle, init: cnn, attributes: scale, <<: *brief}
  joint:  {run: train_multitask, init: vit, y1: size, y2: hue, <<: *brief}
  rivals: {run: train_adversarial, init: blind, y1: size, y2: hue, <<: *brief}
`)
	exportInto(t, study, result, "z")
	m, err := model.Read(filepath.Join(study.Dir, "z", model.File))
	if err != nil {
		t.Fatal(err)
	}
	device, err := trainer.Open("cpu", func() int { return 1 })
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	predicted, err := m.PredictArray(t.Context(), device, exportedImages(t, result.Artifact("scenes")), "", 1)
	if err != nil {
		t.Fatal(err)
	}
	checkClose(t, "the model's Ẑ", numbersOf(predicted, "z1"), numbersOf(stageTable(t, result, "z", artifact.ZFile), "z1"))
}

func TestExportedNetworksComeBack(t *testing.T) {
	study := outsideStudy(t, pipelinetest.New(t, Kinds))
	trained := smallScenes + `
  blend: {run: train, target: size, width: 0.25, features: 4, <<: &brief {data: small, split: split, epochs: 2, batch: 16}}
  twins: {run: train_pair, init: vit, freeze: add_2, target: hue, <<: *brief}
  twin:  {run: pick, pair: twins, member: second}
  code:  {run: disentangle, attributes: [scale, class(shape)], width: 0.25, <<: *brief}
  joint: {run: train_multitask, y1: size, y2: hue, width: 0.25, features: 4, <<: *brief}
  rivals: {run: train_adversarial, y1: size, y2: hue, init: cnn, <<: *brief}
`
	exportInto(t, study, study.Run(trained), "blend", "twins", "twin", "code", "joint", "rivals")
	for stage, outputs := range map[string]int{"code": 1 + 4, "joint": 2, "rivals": 2} {
		result := study.Run(trained + fmt.Sprintf(`
  back:   {run: load_network, path: %s/network.onnx}
  here:   {run: extract, network: back, data: small}
  output: {run: extract, network: back, data: small, layer: output}
`, stage))
		there := stageTable(t, result, stage, artifact.FeaturesFile)
		here, err1 := stageTable(t, result, "here", artifact.FeaturesFile).ByID(there.IDs())
		got, err2 := here.Matrix()
		want, err3 := there.Matrix()
		if err := errors.Join(err1, err2, err3); err != nil {
			t.Fatal(err)
		}
		checkClose(t, stage+"'s features", got.RawMatrix().Data, want.RawMatrix().Data)
		if columns := len(stageTable(t, result, "output", artifact.FeaturesFile).Columns()) - 1; columns != outputs {
			t.Errorf("%s has %d outputs, want %d", stage, columns, outputs)
		}
	}
	for stage, file := range map[string]string{"blend": "blend/network.onnx", "twin": "twins/second.network.onnx"} {
		result := study.Run(trained + fmt.Sprintf(`
  back:  {run: load_network, path: %s}
  there: {run: extract, network: %s, data: small}
  here:  {run: extract, network: back, data: small}
`, file, stage))
		checkClose(t, file+"'s features", featuresOf(t, result, "here"), featuresOf(t, result, "there"))
	}
}

func TestImportedNetworksGetPixelsFromZeroToOneAndFloatsAsTheyAre(t *testing.T) {
	study := outsideStudy(t, pipelinetest.New(t, Kinds))
	_, pixels := imagesOf(t, study.Run(smallScenes).Artifact("small"))
	unit := slices.Concat(pixels...)
	for i := range unit {
		unit[i] /= 255
	}
	if err := artifact.WriteFloats(filepath.Join(study.Dir, "unit.npy"), []int{len(pixels), 16, 16, 3}, unit); err != nil {
		t.Fatal(err)
	}
	result := study.Run(smallScenes + `
  unit:     {run: load_arrays, images: unit.npy}
  ofPixels: {run: extract, network: vit, data: small}
  ofFloats: {run: extract, network: vit, data: unit}
`)
	checkClose(t, "features", featuresOf(t, result, "ofFloats"), featuresOf(t, result, "ofPixels"))
}

func TestAFineTunedNetworkInheritsItsLineage(t *testing.T) {
	result := pipelinetest.New(t, Kinds).Run(`
stages:
  scenes: {run: render_shapes, count: 80}
  small:  {run: downsample, data: scenes, shape: [8, 8]}
  one:    {run: split, data: scenes, test: 0.5, validation: 0}
  other:  {run: split, data: scenes, test: 0.5, validation: 0, seed: 1}
  size:   {run: target, data: scenes, split: one, value: scale}
  hue:    {run: target, data: scenes, split: other, value: floor_hue}
  first:  {run: train, data: small, split: one, target: size, ` + tinyNetwork + `}
  second: {run: train, data: small, split: other, target: hue, init: first, epochs: 1}
`)
	heldOut, _, _ := scoredRows(t, result, "first")
	scored, _, _ := scoredRows(t, result, "second")
	if learned := artifact.IDsMissing(scored, heldOut); len(scored) == 0 || len(learned) > 0 {
		t.Errorf("of the %d rows that are scored, the first network learned from %v", len(scored), learned)
	}
}

func TestMistakesWithOutsideNetworksAreFoundInPlanning(t *testing.T) {
	study := outsideStudy(t, pipelinetest.New(t, Kinds))
	const training = "train, data: small, split: split, target: size, "
	for stage, want := range map[string]string{
		"load_network, path: networks/blocks.pixels.npy":                                "not an ONNX model",
		"load_network, path: networks/blocks.script.onnx, mean: [1, 2]":                 "3 channels",
		"load_network, path: networks/blocks.script.onnx, classes: [a, b]":              "5 outputs",
		"load_network, path: networks/volumes.script.onnx, shape: [8, 8]":               "3D images",
		"extract, network: vit, data: scenes":                                           "takes images of shape [16 16 3]",
		"extract, network: vit, data: small, layer: add_22x":                            "did you mean",
		"extract, network: vit, data: scores}\n  scores: {run: downsample, data: small": "normalize: none",
		training + "init: vit, model: cnn2d":                                            "leave it out",
		training + "init: vit, freeze: output":                                          "no layer",
		training + "freeze: features":                                                   "needs `init`",
	} {
		_, err := study.Plan(smallScenes + "  wrong: {run: " + stage + "}")
		testenv.WantError(t, err, want)
	}
}
