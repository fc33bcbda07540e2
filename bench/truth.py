"""Scores dcid's default study where the truth is known, beside the floor and the paper's method.

    truth.py DCID DATA PHOTOS --seeds 9,10 [--families heads,scenes]

DATA is the folder that shared/truth/make.py wrote, and PHOTOS is shared/data/photos. Every study is printed, and then
each family. The store is a temporary one unless DCID_CACHE names another.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

# Y1 = weights[0]·z + private[0] + noise[0]·e1, and likewise Y2, with every factor standardised.
Case = namedtuple("Case", "family data z private weights noise plant", defaults=([[1], [1]], (0, 0), None))
SCENE_FACTORS = ["floor_hue", "wall_hue", "object_hue", "scale", "shape", "orientation"]


def each_shared_in_turn(family, data, factors, **options):
    return [Case(family, data, [z], [other for other in factors if other != z], **options) for z in factors]


def two_dimensions(seed):
    draw = np.random.default_rng(seed)
    for weights in 4 * ([[1, 0.6], [0.3, 1]], [[1, 0.3], [0.3, 1]], [[1, 1], [1, -0.6]]):
        factors = draw.permutation(SCENE_FACTORS).tolist()
        yield Case("scenes-2d", "scenes", factors[:2], factors[2:4], weights)


def planted(family, data, changes, strength):
    """These families are for testing only: never choose anything of the estimator by them."""
    return each_shared_in_turn(family, data, ["z1", "z2", "z3"], plant={"factors": changes, "strength": strength})


def cases(seed):
    return [
        Case("heads", "heads", ["ventricles"], ["frontal", "left"]),
        Case("heads", "heads", ["occipital"], ["right", "ventricles"], noise=(1, 1)),
        Case("heads", "heads", ["left"], ["vertex", "frontal"], [[0.4], [1]], (1, 0.3)),
        Case("heads", "heads", ["length"], ["left", "vertex"]),
        *each_shared_in_turn("applied", "applied", ["turn", "size", "light"]),
        *each_shared_in_turn("weak", "applied", ["turn", "size", "light"], weights=[[0.3], [0.3]]),
        *each_shared_in_turn("measured", "measured", ["tone", "breadth", "drop"]),
        *planted("planted-heads", "heads", ["swelling", "brightness", "turn"], 1),
        *planted("planted-garments", "measured", ["brightness", "stretch", "turn"], 2),
        *planted("planted-photos", "photos", ["brightness", "brightness", "turn"], 2),
        *(
            Case("scenes", "scenes", [z], list(private))
            for z in SCENE_FACTORS
            for private in itertools.combinations(SCENE_FACTORS, 2)
            if z not in private
        ),
        *two_dimensions(seed),
    ]


def save_photos(folder, path):
    """Each photograph in its eight turns and mirror images."""
    photos = np.stack([Image.open(file).convert("RGB") for file in sorted(folder.glob("*/*.jpg"))])
    np.savez(path, images=np.concatenate([np.rot90(side, turns, (1, 2)) for side in (photos, photos[:, :, ::-1]) for turns in range(4)]))


def trait(case, side):
    """Its terms are sorted, so that equal traits share their networks."""
    terms = sorted([*zip(case.z, case.weights[side], strict=False), (case.private[side], 1)])
    noise = [f"{case.noise[side]} * e{side + 1}"] if case.noise[side] else []
    return " + ".join([f"{weight} * z({factor})" for factor, weight in terms] + noise)


def manifest(case, folder, seed):
    stages = {
        "data": {"run": "load_arrays", "images": str(folder / f"{case.data}.npz")},
        "split": {"run": "split", "data": "data", "seed": seed},
    }
    if case.data == "scenes":
        stages["data"] = {"run": "render_shapes", "count": 80000, "seed": seed}
        stages["split"].update(validation=0.1, test=0.1)
    if case.plant:
        # Each image has factors of its own, so no row tells of another.
        stages["images"] = stages["data"]
        stages["data"] = {"run": "plant", "data": "images", "seed": seed, **case.plant}
        stages["split"]["group"] = "id"
    for side, k in enumerate("12"):
        stages["y" + k] = {"run": "target", "data": "data", "split": "split", "value": trait(case, side)}
        stages["net" + k] = {"run": "train", "data": "data", "split": "split", "target": "y" + k, "seed": seed}
        stages["b" + k] = {"run": "extract", "network": "net" + k, "data": "data", "held_out": "split"}
    traits = {"y1": "y1", "y2": "y2"}
    stages["pairs"] = {"run": "cca", "a": "b1", "b": "b2", "split": "split"}
    stages["z"] = {"run": "shared", "cca": "pairs", **traits}
    stages["thresholds"] = {"run": "shared_thresholds", "cca": "pairs"}
    stages["sum"] = {"run": "shared_sum", **traits}
    scores = {"icm": "z", "paper": "thresholds", "floor": "sum"}
    for name, estimate in scores.items():
        stages[name] = {"run": "icm", "shared": estimate, "data": "data", "z": case.z, "private": case.private}
    stages["psi"] = {"run": "surrogate", "shared": "z"}
    return {"stages": stages, "export": [*scores, "psi"]}


def score(options, work, case, seed):
    (work / "case.yaml").write_text(json.dumps(manifest(case, options.data.resolve(), seed)))
    command = [options.dcid.resolve(), "run", work / "case.yaml", "--out", work / "out", "--cache", os.getenv("DCID_CACHE", work / "store")]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])

    def read(name):
        return pd.read_parquet(work / f"out/{name}.parquet")

    weights = np.array(case.weights)
    shared = (weights**2).sum(1)
    truth = weights[0] @ weights[1] / np.sqrt(shared * (shared + 1 + np.array(case.noise) ** 2)[::-1])
    got = read("psi/correlations").sort_values("surrogate")
    identified = got.identified.all()
    got = got.fillna({"low": got.bound_low, "high": got.bound_high})  # A withheld surrogate has only the bounds.
    row = {
        "family": case.family,
        "z": "+".join(case.z),
        "seed": seed,
        "icm": read("icm/scores").icm[0],
        "floor": read("floor/scores").icm[0],
        "assumption": got.assumption.iloc[0] if identified else "none",
        "true": truth[0],
        "low": got.low.iloc[0],
        "high": got.high.iloc[0],
        "covered": ((got.low <= truth) & (truth <= got.high)).mean(),
        "width": (got.high - got.low).mean() if identified else np.nan,
    }
    print(*(f"{name}={value:.2f}" if isinstance(value, float) else f"{name}={value}" for name, value in row.items()), flush=True)
    return {**row, "identified": identified, "paper": read("paper/scores").set_index("setting").icm}


def summary(studies):
    """The paper's method gets the threshold that is best for the family."""
    identified = studies[studies.identified]
    return pd.Series(
        {
            "studies": len(studies),
            "icm": studies.icm.mean(),
            "worst": studies.icm.min(),
            "floor": studies.floor.mean(),
            "paper": pd.concat(studies.paper.tolist(), axis=1).fillna(0).mean(axis=1).max(),
            "identified": len(identified),
            "intervals covering": 2 * studies.covered.sum(),
            "median width": identified.width.median(),
            "identified, under the floor": (identified.icm < identified.floor - 0.03).sum(),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dcid", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--seeds", required=True)
    parser.add_argument("--families", default="")
    options = parser.parse_args()
    known = list(dict.fromkeys(case.family for case in cases(0)))
    families = options.families.split(",") if options.families else known
    if not set(families) <= set(known):
        parser.error("the families are " + ", ".join(known))
    save_photos(options.photos, options.data / "photos.npz")
    studies = [(case, seed) for seed in map(int, options.seeds.split(",")) for case in cases(seed) if case.family in families]
    with tempfile.TemporaryDirectory() as work:
        results = pd.DataFrame([score(options, Path(work), *study) for study in studies])
    print(results.groupby("family", sort=False).apply(summary).round(2).to_string())
