"""Checks dcid's results on a GPU against the CPU, and times it beside PyTorch on the same card.

    python3 bench/gpu_check.py ./dcid [CHECK ...]

It needs the binary, PyTorch with NumPy, and a CUDA PJRT plugin. If dcid finds none, JAX's is used.
"""

import csv
import glob
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time

import numpy as np

BINARY = os.path.abspath(sys.argv[1])
PEER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "networks.py")
STUDY = """
matrix: {{seed: {seeds}}}
stages:
  data: {data}
  split: {{run: split, data: data, validation: 0, test: {test}}}
  y: {{run: target, data: data, split: split, value: {trait}}}
  net: {{run: train, data: data, split: split, target: y, seed: $seed, recipe: plain, features: 16, {settings}}}
  features: {{run: extract, network: net, data: data}}
"""
failures = []


def verdict(what, figure, good):
    print(f"{'ok  ' if good else 'FAIL'}  {what}: {figure}", flush=True)
    if not good:
        failures.append(what)


def dcid(name, backend, settings, data, only, seeds=1, test=0, store=None, check=True):
    """Runs a study into the folder `name`, with its data loaded beforehand. Returns the process and its seconds."""
    trait = "scale" if "render_shapes" in data else "trait"
    with open(name + ".yaml", "w") as file:
        file.write(STUDY.format(seeds=list(range(seeds)), data=data, trait=trait, settings=settings, test=test))
    command = [BINARY, "run", name + ".yaml", "--out", name, "--cache", (store or name) + ".store", "--format", "csv"]
    subprocess.run([*command, "--only", "y"], check=True, capture_output=True)
    start = time.perf_counter()
    done = subprocess.run([*command, "--backend", backend, "--only", only], capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(done.stderr)
    return done, time.perf_counter() - start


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


def gap(a, b, table, prefix):
    a, b = numbers(f"{a}/{table}", prefix), numbers(f"{b}/{table}", prefix)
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
        dcid(model + "-gpu", "xla:cuda", settings, data, "net,features")
        loss = gap(model + "-gpu", model + "-cpu", "net/history.csv", "loss")
        verdict(f"{model}, losses against the CPU's", f"{loss:.1e}", loss < 2e-2)
        dcid(model + "-mixed", "cpu", settings, data, "net")
        dcid(model + "-mixed", "xla:cuda", settings, data, "features")
        features = gap(model + "-mixed", model + "-cpu", "features/features.csv", "f")
        verdict(f"{model}, the CPU's network run on the GPU", f"{features:.1e}", features < 2e-2)
    dcid("again", "xla:cuda", "model: cnn3d, epochs: 2, rate: 0.000001", volumes(48, 32), "net,features")
    repeat = gap("again", "cnn3d-gpu", "features/features.csv", "f")
    verdict("a second run gives the same features", repeat, repeat == 0)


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
        name = "sweep-" + precision
        _, seconds = dcid(name, "xla:cuda", f"epochs: 1, precision: {precision}", scenes(340000), "net", seeds=15, test=0.01)
        with open(name + "/net/fit.csv") as file:
            worst = min(float(row["r2"]) for row in csv.DictReader(file))
        verdict(f"encoder2d sweep, {precision}, lowest R²", f"{worst:.4f}", worst > 0.98)
        print(f"      it took {seconds:.0f} s, and once compiled trained {steady(name):,.0f} images/s", flush=True)
        for nets in (1, 4):
            theirs = torch("encoder2d", "--precision", precision, "--nets", nets, "--seconds", 1)
            compare(f"encoder2d sweep, {precision}, against {nets} at once", 15 * 336600 / seconds, theirs, 2)


def paper3d():
    """The paper's network and batch, once it is compiled."""
    for precision in ("fp32", "bf16"):
        name = "paper-" + precision
        dcid(name, "xla:cuda", f"model: mobilenet3d, width: 2, epochs: 3, precision: {precision}", volumes(240, 96), "net", store="paper")
        theirs = torch("mobilenet3d", "--precision", precision, "--size", 96, "--channels", 1, "--width", 2, "--batch", 12)
        compare(f"mobilenet3d, width 2, 96³, batch 12, {precision}", steady(name), theirs, 1)


def memory():
    done, _ = dcid("huge", "xla:cuda", "width: 16, batch: 65536, epochs: 1", scenes(65536), "net", check=False)
    verdict("too large a batch", done.stderr.strip().splitlines()[-1][:200], done.returncode == 1 and "GPU is out of memory" in done.stderr)


def main():
    found = subprocess.run([BINARY, "doctor"], check=True, capture_output=True, text=True).stdout
    jax = glob.glob(os.path.join(sysconfig.get_path("purelib"), "jax_plugins", "xla_cuda*", "xla_cuda_plugin.so"))
    if "--install cuda" in found and jax:
        os.environ["DCID_XLA_CUDA"] = jax[0]
    subprocess.run([BINARY, "doctor"], check=True)
    checks = {check.__name__: check for check in (results, sweep2d, paper3d, memory)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[2:] or checks:
            checks[name]()
    sys.exit(f"{len(failures)} checks failed" if failures else 0)


if __name__ == "__main__":
    main()
