"""Prints the held-out R² of dcid's default training, beside that of its ridge regression.

accuracy.py DCID ixi FOLDER [SEED]     six traits of the IXI cohort in FOLDER, by manifests from `dcid init`
accuracy.py DCID heads FOLDER [SEED]   traits of known noise, on the heads.npz that shared/truth/make.py wrote to FOLDER
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

IXI_STUDIES = [("Age", "GM"), ("Weight", "Hippocampus"), ("Ventricles", "BrainStem")]
# Each trait's signal, and the weight of its noise.
HEAD_TRAITS = {
    "z(ventricles) + z(frontal)": 0,
    "z(length) + z(vertex)": 0,
    "z(left) + z(frontal)": 0.3,
    "z(occipital) + z(ventricles)": 1,
    "0.4 * z(left) + z(vertex)": 1,
    "abs(z(ventricles)) + abs(z(frontal))": 0,
}


def run(dcid, work, *arguments):
    done = subprocess.run([dcid, *map(str, arguments)], cwd=work, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])


def test_rows(work, stage, table):
    return pd.read_parquet(work / "out" / stage / f"{table}.parquet").query("part == 'test'")


def scores(work, stage):
    """Each is the mean over the folds."""
    return test_rows(work, stage, "fit")[["r2", "baseline"]].mean().to_dict()


def ixi(dcid, work, folder, seed):
    for first, second in IXI_STUDIES:
        manifest = work / f"{first}.yaml"
        run(
            dcid,
            work,
            "init",
            "--scans",
            folder / "t1",
            "--table",
            folder / "participants.csv",
            "--table",
            folder / "roi_derived.csv",
            "--trait",
            first,
            "--trait",
            second,
            "--out",
            manifest,
        )
        manifest.write_text(re.sub(r"(?m)^export: \[", "export: [net1, net2, ", manifest.read_text()))
        began, before = time.time(), sum(os.times()[2:4])
        run(dcid, work, "run", manifest, "--set", f"seed={seed}", "--out", "out", "--cache", first)
        print(f"{first} and {second}: {time.time() - began:.0f} s, {sum(os.times()[2:4]) - before:.0f} s of CPU time", flush=True)
        yield from ({"trait": first, **scores(work, "net1")}, {"trait": second, **scores(work, "net2")})


def heads(dcid, work, folder, seed):
    noise = np.load(folder / "heads.npz")["e1"]
    for signal, weight in HEAD_TRAITS.items():
        (work / "study.yaml").write_text(
            json.dumps(
                {
                    "export": ["net"],
                    "stages": {
                        "data": {"run": "load_arrays", "images": str(folder / "heads.npz")},
                        "split": {"run": "split", "data": "data", "seed": seed},
                        "y": {"run": "target", "data": "data", "split": "split", "value": f"{signal} + {weight} * e1"},
                        "net": {"run": "train", "data": "data", "split": "split", "target": "y", "seed": seed},
                    },
                }
            )
        )
        run(dcid, work, "run", "study.yaml", "--out", "out", "--cache", "store")
        rows = test_rows(work, "net", "predictions")
        best = 1 - np.mean((weight * noise[rows.id.astype(int)]) ** 2) / rows.value.var(ddof=0)
        yield {"trait": f"{signal} + {weight} * e1", **scores(work, "net"), "best": best}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        study, seed = {"ixi": ixi, "heads": heads}[sys.argv[2]], int(sys.argv[4]) if len(sys.argv) > 4 else 1
        results = pd.DataFrame(study(Path(sys.argv[1]).resolve(), Path(scratch), Path(sys.argv[3]).resolve(), seed)).set_index("trait")
    results.loc["mean"] = results.mean()
    print(results.round(3).to_string())
