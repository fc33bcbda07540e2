"""Scores the distance correlation penalties on real pictures, under their defaults and against `penalty: 0`.

    uses.py DCID FOLDER [--sets fashion digits photos] [--uses apart invariant edits] [--seeds 21 22 23]

FOLDER keeps the inputs and the store. Beside dcid's own probes and judge stand scikit-learn's and PyTorch's.
"""

import argparse
import gzip
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

GARMENTS = Path("/usr/share/datasets/fashion-mnist")
PHOTOS = Path(__file__).resolve().parents[2] / "shared/data/photos"
TUNED_ON = 20_000  # the first garments, on which the defaults were chosen


def fashion():
    def read(kind, offset):
        files = [GARMENTS / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
        return np.concatenate([np.frombuffer(gzip.decompress(f.read_bytes()), "u1", offset=offset) for f in files])

    return read("images-idx3", 16).reshape(-1, 28, 28, 1)[TUNED_ON:], read("labels-idx1", 8)[TUNED_ON:]


def digits():
    data = load_digits()
    return (data.images[..., None] * 255 / 16).astype("u1"), data.target


def photos():
    files = sorted(PHOTOS.glob("*/*.jpg"))
    return np.stack([Image.open(f) for f in files]), np.unique([f.parent.name for f in files], return_inverse=True)[1]


# Each set, with the share of it that is tested on.
SETS = {"fashion": (fashion, 0.15), "digits": (digits, 0.25), "photos": (photos, 0.25)}


def write_inputs(folder, images, label):
    """The pictures as they are; as three sites would give them, of which one is paler and one blurs; and turned."""
    draw = np.random.default_rng(5)
    site, turn = draw.integers(3, size=len(label)), draw.uniform(-30, 30, len(label))
    scanned = images.astype("f4")
    scanned[site == 1] = 0.6 * scanned[site == 1] + 60
    scanned[site == 2] = ndimage.gaussian_filter(scanned[site == 2], (0, 1, 1, 0))
    turned = np.stack([ndimage.rotate(image, angle, reshape=False, order=1) for image, angle in zip(images, turn, strict=True)])
    folder.mkdir(parents=True)
    for name, pictures in {"plain": images, "scanned": scanned.round().astype("u1"), "turned": turned}.items():
        np.savez(folder / name, images=pictures, label=label, site=site, turn=turn)


class Study:
    def __init__(self, dcid, folder, name, seed):
        self.dcid, self.folder, self.name, self.seed = dcid, folder / name, name, seed
        if not self.folder.exists():
            write_inputs(self.folder, *SETS[name][0]())
        self.trained = {"data": "data", "split": "split", "seed": seed}

    def run(self, pictures, trait, **stages):
        stages = {
            "data": {"run": "load_arrays", "images": f"{pictures}.npz"},
            "split": {"run": "split", "data": "data", "validation": 0.05, "test": SETS[self.name][1], "seed": self.seed},
            "y": {"run": "target", "data": "data", "split": "split", "value": trait},
            **stages,
        }
        (self.folder / "study.yaml").write_text(json.dumps({"stages": stages, "export": list(stages)[1:]}))
        command = [self.dcid, "run", "study.yaml", "--cache", "store", "--out", "out"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr[-2000:])

    def table(self, stage, name):
        return pd.read_parquet(self.folder / "out" / stage / f"{name}.parquet")

    def test_rows(self):
        return self.table("split", "split").query("part == 'test'").id

    def column(self, name, ids):
        return np.load(self.folder / "plain.npz")[name][ids.astype(int)]

    def probes(self, stage, features, column):
        """What dcid reports, and the accuracy of scikit-learn's probes on the same rows."""
        ids = self.test_rows()
        x, y = self.table(features, "features").set_index("id").loc[ids], self.column(column, ids)
        models = {
            "sklearn linear": LogisticRegression(max_iter=500),
            "sklearn MLP": MLPClassifier(early_stopping=len(y) > 1000, max_iter=1000, learning_rate_init=0.005, random_state=0),
        }
        scores = {name: cross_val_score(make_pipeline(StandardScaler(), m), x, y, cv=3).mean() for name, m in models.items()}
        return {**self.table(stage, "dependence").iloc[0][["rstar", "probe", "chance"]], **scores}


def apart(study):
    learn = {**study.trained, "target": "y"}
    attack = {"run": "attack", **learn}
    stages = {"fixed": {"run": "train_independent", "against": "first_0", **learn}}
    for suffix, settings in {"_0": {"penalty": 0}, "": {}}.items():
        stages["pair" + suffix] = {"run": "train_pair", **learn, **settings}
        for member in ("first", "second"):
            stages[member + suffix] = {"run": "pick", "pair": "pair" + suffix, "member": member}
    stages["attack_0"] = {**attack, "source": "first_0", "networks": {"second_0": "second_0", "fixed": "fixed"}}
    stages["attack"] = {**attack, "source": "first", "networks": {"second": "second"}}
    study.run("plain", "class(label)", **stages)

    def clean(stage):
        return study.table(stage, "fit").query("part == 'test'").accuracy.tolist()

    for case, stage, attacked, second, accuracies in [
        ("penalty: 0", "pair_0", "attack_0", "second_0", clean("pair_0")),
        ("train_pair", "pair", "attack", "second", clean("pair")),
        ("train_independent", "fixed", "attack_0", "fixed", clean("pair_0")[:1] + clean("fixed")),
    ]:
        pgd = study.table(attacked, "accuracy").query(f"attack == 'pgd' and network == {second!r}")
        yield {
            "case": case,
            **dict(zip(["clean first", "clean second"], accuracies, strict=True)),
            **{f"PGD {epsilon}": accuracy for epsilon, accuracy in zip(pgd.epsilon, pgd.accuracy, strict=True)},
            "rstar": study.table(stage, "dependence").rstar[0],
        }


def invariant(study):
    for pictures, trait, nuisance, score in [("scanned", "class(label)", "site", "accuracy"), ("turned", "turn", "label", "r2")]:
        for case, settings in {"penalty: 0": {"penalty": 0}, "default": {}}.items():
            net = {"run": "train_independent", **study.trained, "target": "y", "against": "data", "columns": f"class({nuisance})"}
            study.run(pictures, trait, net={**net, **settings}, features={"run": "extract", "network": "net", "data": "data"})
            fit = study.table("net", "fit").query("part == 'test'")[score].item()
            yield {"case": f"{trait} without {nuisance}, {case}", "fit": fit, **study.probes("net", "features", nuisance)}


@cache
def outside_judge(name):
    """A PyTorch classifier of the real pictures, as a function from pixels to classes."""
    import torch
    from torch import nn

    def seen(pixels):
        return torch.tensor(pixels.clip(0, 255) / 255 - 0.5, dtype=torch.float32).permute(0, 3, 1, 2)

    images, label = SETS[name][0]()
    x, y, steps = seen(images), torch.tensor(label).long(), 1500
    torch.manual_seed(0)
    layers = [layer for n in (16, 32) for layer in (nn.LazyConv2d(n, 3, 2, 1), nn.BatchNorm2d(n), nn.ReLU())]
    net = nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(128), nn.ReLU(), nn.Linear(128, 10))
    net(x[:2])
    optimiser = torch.optim.AdamW(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=steps)
    for rows in torch.randint(len(y), (steps, 64)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(net(x[rows]), y[rows]).backward()
        optimiser.step()
        schedule.step()
    return lambda pixels: net.eval()(seen(pixels)).argmax(1).numpy()


def edits(study):
    for case, settings in {"penalty: 0": {"penalty": 0}, "default": {}}.items():
        model = {"run": "disentangle", **study.trained, "attributes": "class(label)", **settings}
        study.run("plain", "class(label)", model=model)
        ids, classes = study.test_rows().tolist()[:300], {"label": list(range(10))}
        study.run(
            "plain", "class(label)", model=model, again={"run": "redraw", "model": "model", "data": "data", "ids": ids, "set": classes}
        )
        drawn = study.table("again", "edits")
        asked = pd.to_numeric(drawn.edit.str.split(" = ").str[1]).to_numpy()
        changed = (asked >= 0) & (asked != study.column("label", drawn.id))
        recognised = outside_judge(study.name)(np.load(study.folder / "out/again/edits.npy")[changed]) == asked[changed]
        own = study.table("model", "dependence").iloc[0][["edits", "judge"]]
        yield {"case": case, **study.probes("model", "model", "label"), **own, "edits by PyTorch": recognised.mean()}


def main():
    uses = {use.__name__: use for use in (apart, invariant, edits)}
    parser = argparse.ArgumentParser()
    parser.add_argument("dcid", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    parser.add_argument("--uses", nargs="+", default=list(uses), choices=uses)
    parser.add_argument("--seeds", nargs="+", default=[21, 22, 23], type=int)
    args = parser.parse_args()
    for use in args.uses:
        rows = pd.DataFrame(
            {"set": name, "seed": seed, **row}
            for name in args.sets
            for seed in args.seeds
            for row in uses[use](Study(args.dcid.resolve(), args.folder, name, seed))
        )
        means = rows.drop(columns="seed").groupby(["set", "case"], sort=False).mean()
        print(f"\n{use}\n{rows.round(4).to_string(index=False)}\n\nmeans\n{means.round(4).to_string()}", flush=True)


if __name__ == "__main__":
    main()
