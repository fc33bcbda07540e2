package trainer_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/dcid/dcid/imaging/images"
	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/internal/traintest"
)

// torchTraining trains the same network in PyTorch, in float64, from given weights on given batches.
const torchTraining = `
import json, sys, torch
import torch.nn.functional as F
job = json.load(open(sys.argv[1]))
def split(tensors, values):
    values = torch.tensor(values, dtype=torch.float64)
    return {t["name"]: values[t["offset"]:][:torch.Size(t["dims"]).numel()].view(t["dims"]).clone() for t in tensors}
w, running = split(job["Weights"]["trained"]["tensors"], job["Trained"]), split(job["Weights"]["running"]["tensors"], job["Running"])
for t in w.values():
    t.requires_grad_()
x = torch.tensor(job["Images"], dtype=torch.float64).view(-1, *job["Shape"]).movedim(-1, 1)
y = torch.tensor(job["Targets"], dtype=torch.float64)

def norm(name, x):
    return F.batch_norm(x, running[name + "/mean"], running[name + "/variance"], w[name + "/gain"], w[name + "/bias"], momentum > 0, momentum)
def unit(name, x, stride=1, pad=0, groups=1):
    kernel = w[name + "/weight"].movedim((-1, -2), (0, 1)).contiguous()
    return norm(name, (F.conv2d if x.dim() == 4 else F.conv3d)(x, kernel, None, stride, pad, 1, groups))
def dense(name, x):
    return norm(name, x @ w[name + "/weight"]).relu()
def encoder2d(x):
    for i in "1234":
        x = unit("conv" + i, x, 2).relu()
    return dense("features", dense("dense", x.movedim(1, -1).flatten(1)))
def cnn3d(x):
    for i in "1234":
        x = unit("conv" + i, x, 2, 1).relu()
    return dense("features", x.mean((2, 3, 4)))
def mobilenet3d(x):
    x = F.relu6(unit("stem", x, (1, 2, 2), 1))
    for stage, (blocks, stride) in enumerate(((1, 1), (2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1)), 1):
        for block in range(1, blocks + 1):
            name = f"stage{stage}.{block}/"
            h = F.relu6(unit(name + "expand", x)) if stage > 1 else x
            h = unit(name + "project", F.relu6(unit(name + "depthwise", h, stride if block == 1 else 1, 1, h.shape[1])))
            x = x + h if block > 1 else h
    return F.relu6(unit("features", x)).mean((2, 3, 4))
def resnet2d(x):
    x = unit("stem", x, 2, 1).relu()
    for name, stride in (("stage1/", 1), ("stage2/", 2), ("stage3/", 2)):
        h = unit(name + "second", unit(name + "first", x, stride, 1).relu(), 1, 1)
        x = (h + (unit(name + "shortcut", x, 2) if stride > 1 else x)).relu()
    return dense("features", x.mean((2, 3)))
def predict(x):
    return (globals()[job["Model"]](x) @ w["head/weight"] + w["head/bias"]).squeeze(1)

adam, losses = torch.optim.AdamW(w.values(), job["Rate"], weight_decay=job["Decay"]), []
for step in range(1, job["Steps"] + 1):
    momentum = max(0.1, 1 / step)
    loss = F.mse_loss(predict(x), y)
    adam.zero_grad()
    loss.backward()
    if step == 1:
        gradient = torch.cat([t.grad.flatten() for t in w.values()])
    adam.step()
    losses.append(loss.item())
momentum = 0
at = torch.arange(len(gradient))
sketch = torch.zeros(128, dtype=torch.float64).index_add(0, at % 128, gradient * (1 - 2 * (at * at * 40503 // 65521 % 2)))
print(json.dumps({"Losses": losses, "Gradient": sketch.tolist(), "Outputs": predict(x).tolist()}))
`

// sketch is a count sketch: 128 sums with scrambled signs, whose distances are about those of the whole vectors.
func sketch(values []float32) []float64 {
	sums := make([]float64, 128)
	for i, v := range values {
		sums[i%128] += float64(v) * float64(1-2*(i*i*40503/65521%2))
	}
	return sums
}

func TestTrainingMatchesPyTorch(t *testing.T) {
	for _, c := range []struct {
		model string
		width float64
		set   *images.Floats
		steps int
		rate  float64
	}{
		{"encoder2d", 1, traintest.Noise(16, 64, 64, 3), 20, 1e-4},
		{"resnet2d", 0.5, traintest.Noise(8, 35, 20, 3), 10, 1e-4},
		{"cnn3d", 1, traintest.Noise(8, 21, 24, 19, 2), 20, 1e-4},
		// Some of its gradients are zero but for rounding, of which Adam makes a full step.
		{"mobilenet3d", 0.25, traintest.Noise(6, 20, 36, 33, 1), 1, 1e-7},
	} {
		t.Run(c.model, func(t *testing.T) {
			spec, training := traintest.Regression(c.model, c.width, c.set, c.set.Len())
			training.Epochs, training.Rate, training.Decay = c.steps, c.rate, 0.5
			w, err := training.FirstWeights()
			traintest.Check(t, err)
			job, err := json.Marshal(map[string]any{
				"Model": c.model, "Weights": w, "Trained": w.Trained.Values, "Running": w.Running.Values, "Shape": c.set.Dims,
				"Images": c.set.Values, "Targets": training.Data.Values, "Steps": c.steps, "Rate": training.Rate, "Decay": training.Decay,
			})
			traintest.Check(t, err)
			path := filepath.Join(t.TempDir(), "job.json")
			traintest.Check(t, os.WriteFile(path, job, 0o600))
			var want struct{ Losses, Gradient, Outputs []float64 }
			traintest.Check(t, json.Unmarshal(testenv.Answer(t, c.model+".json", 1e-6, torchTraining, path), &want))

			d := traintest.Open(t, "cpu", 2)
			result, err := d.Train(t.Context(), training)
			traintest.Check(t, err)
			var losses []float64
			for _, epoch := range result.History {
				losses = append(losses, epoch.Loss)
			}
			for what, gap := range map[string]float64{
				"gradients": traintest.Distance(sketch(traintest.Gradient(t, d, training)), want.Gradient),
				"losses":    traintest.Distance(losses, want.Losses),
				"outputs":   traintest.Distance(traintest.Extract(t, d, &arch.Network{Spec: spec, Weights: result.Weights}, arch.OutputLayer, training), want.Outputs),
			} {
				t.Logf("the %s differ by %.2g", what, gap)
				if !(gap < 1e-3) {
					t.Errorf("the %s differ from PyTorch's by %.2g of their size", what, gap)
				}
			}
		})
	}
}
