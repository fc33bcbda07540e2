"""Checks dcid's results on a GPU against the CPU, and times it beside PyTorch on the same card.

    python3 bench/gpu_check.py ./dcid [CHECK ...]

It needs the binary, PyTorch with NumPy, and a CUDA PJRT plugin. If dcid finds none, JAX's is used.
To try the checks `stacks` and `kinds` without a GPU, set DCID_CHECK_BACKEND=xla:cpu and DCID_STACK=2. The plugin from
TensorFlow 2.19 also needs TENSORFLOW_USE_CUSTOM_CONTRACTION_KERNEL=false, or its grouped convolutions corrupt the heap.
"""

import csv
import glob
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time

import numpy as np

BINARY = os.path.abspath(sys.argv[1])
HERE = os.path.dirname(os.path.abspath(__file__))
PEER = os.path.join(HERE, "networks.py")
GPU = os.environ.get("DCID_CHECK_BACKEND", "xla:cuda")
STUDY = """
matrix: {{seed: {seeds}}}
stages:
  data: {data}
  split: {{run: split, data: data, validation: 0, test: {test}}}
  y: {{run: target, data: data, split: split, value: {trait}}}
  net: {{run: train, data: data, split: split, target: y, seed: $seed, recipe: {recipe}, features: 16, {settings}}}
  features: {{run: extract, network: net, data: data}}
"""
UNSTACKED = {"DCID_STACK": "1"}
# The tables that `kinds` compares, and how their columns' names start.
COMPARED = {"history.csv": "loss", "features.csv": ("f", "r"), "layers.csv": "dcor", "accuracy.csv": "accuracy"}
failures = []


def verdict(what, figure, good):
    print(f"{'ok  ' if good else 'FAIL'}  {what}: {figure}", flush=True)
    if not good:
        failures.append(what)


def run(name, backend, *flags, store=None, check=True, env=None):
    """Runs name.yaml into the folder `name`. Returns the process and its seconds."""
    command = [BINARY, "run", name + ".yaml", "--out", name, "--cache", (store or name) + ".store", "--format", "csv", "--backend", backend]
    start = time.perf_counter()
    done = subprocess.run([*command, *flags], capture_output=True, text=True, env={**os.environ, **(env or {})})
    if check and done.returncode:
        sys.exit(done.stderr)
    return done, time.perf_counter() - start


def dcid(name, backend, settings, data, only, seeds=(0,), test=0, recipe="plain", store=None, **more):
    """Runs a study, with its data loaded beforehand."""
    trait = "scale" if "render_shapes" in data else "trait"
    with open(name + ".yaml", "w") as file:
        file.write(STUDY.format(seeds=list(seeds), data=data, trait=trait, settings=settings, test=test, recipe=recipe))
    run(name, "cpu", "--only", "y", store=store)
    return run(name, backend, "--only", only, store=store, **more)


def scenes(count):
    return f"{{run: render_shapes, count: {count}}}"


def volumes(count, side):
    """Noise around a level that is the trait."""
    random, name = np.random.default_rng(0), f"volumes-{count}-{side}.npz"
    if not os.path.exists(name):
        trait = random.standard_normal(count, "f4")
        np.savez(name, images=random.standard_normal((count, side, side, side), "f4") + trait[:, None, None, None], trait=trait)
    return f"{{run: load_arrays, images: {name}, channels: none}}"


def numbers(path, prefix):
    with open(path) as file:
        return np.array([[float(v) for k, v in row.items() if k.startswith(prefix)] for row in csv.DictReader(file)])


def gap(a, b, table, prefix, of=np.asarray):
    return distance(of(numbers(f"{a}/{table}", prefix)), of(numbers(f"{b}/{table}", prefix)))


def distance(a, b):
    return np.linalg.norm(a - b) / np.linalg.norm(b)


def results():
    """The GPU multiplies float32 as TF32, with 10 bits of fraction, which sets the tolerance."""
    for model, data, more in (
        ("encoder2d", scenes(512), ""),
        ("cnn3d", volumes(48, 32), ""),
        ("mobilenet3d", volumes(48, 32), ", width: 0.5"),
    ):
        settings = f"model: {model}, epochs: 2, rate: 0.000001" + more
        dcid(model + "-cpu", "cpu", settings, data, "net,features")
        dcid(model + "-gpu", GPU, settings, data, "net,features")
        loss = gap(model + "-gpu", model + "-cpu", "net/history.csv", "loss")
        verdict(f"{model}, losses against the CPU's", f"{loss:.1e}", loss < 2e-2)
        dcid(model + "-mixed", "cpu", settings, data, "net")
        dcid(model + "-mixed", GPU, settings, data, "features")
        features = gap(model + "-mixed", model + "-cpu", "features/features.csv", "f")
        verdict(f"{model}, the CPU's network run on the GPU", f"{features:.1e}", features < 2e-2)
    dcid("again", GPU, "model: cnn3d, epochs: 2, rate: 0.000001", volumes(48, 32), "net,features")
    repeat = gap("again", "cnn3d-gpu", "features/features.csv", "f")
    verdict("a second run gives the same features", repeat, repeat == 0)


def stacks():
    """Three cross-fits of three networks each, whose folds differ in their rows."""
    study = ("width: 0.5, epochs: 2, rate: 0.000001", volumes(38, 12), "net")
    dcid("stacked", GPU, *study, seeds=range(3), recipe="auto")
    dcid("apart", GPU, *study, seeds=range(3), recipe="auto", env=UNSTACKED)
    loss = gap("stacked", "apart", "net/history.csv", "loss")
    verdict("losses in a stack against those without", f"{loss:.1e}", loss < 2e-2)
    dcid("single", GPU, *study, seeds=[2], recipe="auto")
    alone, among = (numbers(name + "/net/predictions.csv", "predict") for name in ("single", "stacked"))
    same = np.array_equal(alone, among[-len(alone) :])
    verdict("a network is the same alone as in a sweep", same, same)


def kinds():
    """Every loss, every kind that runs a network, and imported networks. Each stage's tables are compared with the CPU's."""
    shutil.copytree(os.path.join(HERE, "..", "trainer", "onnx", "testdata", "networks"), "networks")
    with open(os.path.join(HERE, "gpu_kinds.yaml")) as file:
        study = file.read().replace("VOLUMES", volumes(48, 12))
    for name, backend in (("kinds-cpu", "cpu"), ("kinds-gpu", GPU)):
        with open(name + ".yaml", "w") as file:
            file.write(study)
        done, _ = run(name, backend, check=False)
        verdict(f"all stages run on {backend}", done.stderr if done.returncode else True, done.returncode == 0)
        if done.returncode:
            return
    for path in ("edited/edits.npy", "where/mean.npy"):
        difference = distance(np.load("kinds-gpu/" + path), np.load("kinds-cpu/" + path))
        verdict(path + " against the CPU's", f"{difference:.1e}", difference < 5e-2)
    for table, prefix in COMPARED.items():
        found = sorted(os.path.relpath(path, "kinds-cpu") for path in glob.glob("kinds-cpu/*/" + table))
        if not found:
            verdict(table, "no stage wrote it", False)
        for path in found:
            difference = gap("kinds-gpu", "kinds-cpu", path, prefix)
            verdict(path + " against the CPU's", f"{difference:.1e}", difference < 5e-2)
            if table == "history.csv":
                fall = gap("kinds-gpu", "kinds-cpu", path, prefix, of=lambda losses: np.diff(losses, axis=0))
                verdict("  what a step gains, which shows the gradient", f"{fall:.1e}", fall < 0.25)


def torch(*args):
    output = subprocess.run([sys.executable, PEER, "train", *map(str, args), "--device", "cuda"], check=True, capture_output=True)
    return json.loads(output.stdout)["samples_per_s"]


def steady(name):
    with open(name + "/provenance.json") as file:
        return sum(float(step["origin"].get("notes", {}).get("images/s", 0)) for step in json.load(file)["steps"])


def compare(what, ours, theirs, goal):
    verdict(what, f"{ours:,.0f} images/s against PyTorch's {theirs:,.0f}: {ours / theirs:.2f}×, goal {goal}×", ours >= goal * theirs)


def sweep2d():
    """Fifteen networks of the paper's protocol, from start to exit: compiling, drawing and scoring included."""
    for precision in ("fp32", "bf16"):
        name, study = "sweep-" + precision, (f"epochs: 1, precision: {precision}", scenes(340000), "net")
        _, seconds = dcid(name, GPU, *study, seeds=range(15), test=0.01)
        with open(name + "/net/fit.csv") as file:
            worst = min(float(row["r2"]) for row in csv.DictReader(file))
        verdict(f"encoder2d sweep, {precision}, lowest R²", f"{worst:.4f}", worst > 0.98)
        print(f"      it took {seconds:.0f} s, and once compiled trained {steady(name):,.0f} images/s", flush=True)
        _, apart = dcid(name + "-apart", GPU, *study, seeds=range(15), test=0.01, env=UNSTACKED)
        verdict(f"encoder2d sweep, {precision}, gain from stacking", f"{apart / seconds:.2f}×", apart > seconds)
        for nets in (1, 4):
            theirs = torch("encoder2d", "--precision", precision, "--nets", nets, "--seconds", 1)
            compare(f"encoder2d sweep, {precision}, against {nets} at once", 15 * 336600 / seconds, theirs, 2)


def padding():
    """What the empty places of a stack cost one network, and what stacking gains five cross-fits of scans."""
    for what, study, more in (
        ("one encoder2d", ("epochs: 1", scenes(340000), "net"), {}),
        ("five cross-fits of cnn3d", ("epochs: 40", volumes(1000, 32), "net"), {"seeds": range(5), "recipe": "auto"}),
    ):
        _, stacked = dcid(what + " stacked", GPU, *study, **more)
        _, apart = dcid(what + " apart", GPU, *study, **more, env=UNSTACKED)
        print(f"      {what}: {stacked:.1f} s in stacks, and {apart:.1f} s without", flush=True)


def paper3d():
    """The paper's network and batch, once it is compiled."""
    for precision in ("fp32", "bf16"):
        name = "paper-" + precision
        dcid(name, GPU, f"model: mobilenet3d, width: 2, epochs: 3, precision: {precision}", volumes(240, 96), "net", store="paper")
        theirs = torch("mobilenet3d", "--precision", precision, "--size", 96, "--channels", 1, "--width", 2, "--batch", 12)
        compare(f"mobilenet3d, width 2, 96³, batch 12, {precision}", steady(name), theirs, 1)


def memory():
    done, _ = dcid("huge", GPU, "width: 16, batch: 65536, epochs: 1", scenes(65536), "net", check=False)
    verdict("too large a batch", done.stderr.strip().splitlines()[-1][:200], done.returncode == 1 and "GPU is out of memory" in done.stderr)


def main():
    found = subprocess.run([BINARY, "doctor"], check=True, capture_output=True, text=True).stdout
    jax = glob.glob(os.path.join(sysconfig.get_path("purelib"), "jax_plugins", "xla_cuda*", "xla_cuda_plugin.so"))
    if "--install cuda" in found and jax:
        os.environ["DCID_XLA_CUDA"] = jax[0]
    subprocess.run([BINARY, "doctor"], check=True)
    checks = {check.__name__: check for check in (results, stacks, kinds, sweep2d, padding, paper3d, memory)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[2:] or checks:
            checks[name]()
    sys.exit(f"{len(failures)} checks failed" if failures else 0)


if __name__ == "__main__":
    main()
