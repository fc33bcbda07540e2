package trainer

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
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
print(json.dumps({"Losses": losses, "Gradient": gradient.tolist(), "Outputs": predict(x).tolist()}))
`

// distance is the length of a − b, as a share of b's.
func distance[A, B float32 | float64](a []A, b []B) float64 {
	var gap, length float64
	for i := range b {
		gap, length = math.Hypot(gap, float64(a[i])-float64(b[i])), math.Hypot(length, float64(b[i]))
	}
	return gap / length
}

// firstGradient is the gradient of the training's first step, which is ten times Adam's first moment after it.
func firstGradient(t *testing.T, d *Device, training *Training) []float32 {
	t.Helper()
	one := *training
	one.Epochs = 1
	r := &run{Training: &one, device: d, feed: &feed{Data: one.Data, device: d}}
	defer r.close()
	check(t, r.begin())
	check(t, r.loop(t.Context()))
	check(t, r.buffers.download(r.Vectors[:]...))
	gradient := r.Vectors[firstMomentSlot]
	for i := range gradient {
		gradient[i] /= 1 - beta1
	}
	return gradient
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func extractAll(t *testing.T, d *Device, n *Network, layer string, training *Training) (all []float32) {
	t.Helper()
	check(t, d.Extract(t.Context(), n, Tap{Layer: layer}, training.Data.Images, training.Rows, func(values []float32) error {
		all = append(all, values...)
		return nil
	}))
	return all
}

func TestTrainingMatchesPyTorch(t *testing.T) {
	for _, c := range []struct {
		model string
		width float64
		set   *noise
		steps int
		rate  float64
	}{
		{"encoder2d", 1, newNoise(16, 64, 64, 3), 20, 1e-4},
		{"cnn3d", 1, newNoise(8, 21, 24, 19, 2), 20, 1e-4},
		// Some of its gradients are zero but for rounding, of which Adam makes a full step.
		{"mobilenet3d", 0.25, newNoise(6, 20, 36, 33, 1), 1, 1e-7},
	} {
		t.Run(c.model, func(t *testing.T) {
			spec, training := regression(c.model, c.width, c.set, c.set.Len())
			training.Epochs, training.Rate, training.Decay = c.steps, c.rate, 0.5
			w, err := training.declare(&feed{Data: training.Data}, training.random(weightStream, 0))
			check(t, err)
			job, err := json.Marshal(map[string]any{
				"Model": c.model, "Weights": w, "Trained": w.Trained.Values, "Running": w.Running.Values, "Shape": c.set.shape,
				"Images": c.set.values, "Targets": training.Data.Values, "Steps": c.steps, "Rate": training.Rate, "Decay": training.Decay,
			})
			check(t, err)
			path := filepath.Join(t.TempDir(), "job.json")
			check(t, os.WriteFile(path, job, 0o600))
			var want struct{ Losses, Gradient, Outputs []float64 }
			check(t, json.Unmarshal(testenv.Python(t, torchTraining, path), &want))

			d := open(t, "cpu", 2)
			result, err := d.Train(t.Context(), training)
			check(t, err)
			var losses []float64
			for _, epoch := range result.History {
				losses = append(losses, epoch.Loss)
			}
			for what, gap := range map[string]float64{
				"gradients": distance(firstGradient(t, d, training), want.Gradient),
				"losses":    distance(losses, want.Losses),
				"outputs":   distance(extractAll(t, d, &Network{spec, result.Weights}, OutputLayer, training), want.Outputs),
			} {
				t.Logf("the %s differ by %.2g", what, gap)
				if !(gap < 1e-3) {
					t.Errorf("the %s differ from PyTorch's by %.2g of their size", what, gap)
				}
			}
		})
	}
}
