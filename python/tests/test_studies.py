import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dcid

SWEEP = {
    "params": {"count": 60},
    "matrix": {"seed": [1, 2]},
    "stages": {
        "scenes": {"run": "render_shapes", "count": "$count"},
        "thumbs": {"run": "downsample", "data": "scenes", "shape": [8, 8]},
        "split": {"run": "split", "data": "scenes", "seed": "$seed"},
        "y": {"run": "target", "data": "scenes", "split": "split", "value": "scale"},
    },
    "export": ["y"],
}


def test_results_equal_the_command_lines() -> None:
    settings = {"count": 400, "net1.epochs": 1, "net2.epochs": 1, "net1.width": 0.25, "net2.width": 0.25}
    result = dcid.run("quickstart", set=settings, cache="ours")
    program = os.environ.get("DCID_PROGRAM") or Path(sys.executable).with_name("dcid")
    subprocess.run([program, "run", "quickstart", "--out", "theirs", *(f"--set={k}={v}" for k, v in settings.items())], check=True)
    files = list(Path("theirs").glob("*/*.parquet"))
    assert len(files) > 5
    for file in files:
        pd.testing.assert_frame_equal(result[file.parent.name][file.stem], pd.read_parquet(file))
    assert result["b1"]["features"].shape == (400, 65)
    assert "<iframe sandbox" in (result._repr_html_() or "")


def test_any_stage_of_a_sweep_can_be_read() -> None:
    result = dcid.run(SWEEP, set={"seed": range(3, 5), "count": np.int64(50)})
    assert result["split"]["split"].groupby("seed").size().to_dict() == {3: 50, 4: 50}
    assert set(result["split"].at(seed=4)["split"].seed) == {4}
    assert list(result["split"].summary.seed) == [3, 4]
    for stage, shape in {"thumbs": (50, 8, 8, 3), "scenes": (50, 64, 64, 3)}.items():
        images = result[stage]["images"]
        assert isinstance(images, np.memmap)
        assert images.shape == shape
        assert images.std() > 0
    with pytest.raises(KeyError, match="it has"):
        result["y"]["values"]


def test_earlier_runs_open_the_same_way() -> None:
    first = dcid.run(SWEEP, out="out")
    dcid.run(SWEEP, set={"count": 70}, out="out")
    sizes = [len(dcid.load(folder)["scenes"]["table"]) for folder in dcid.runs("out").folder]
    assert sorted(sizes) == [60, 70]
    assert len(first["y"]["target"]) == 2 * 60
    assert set(dcid.plan(SWEEP).state) == {"cached"}
    assert "to run" in set(dcid.plan(SWEEP, set={"count": 80}).state)


def test_errors_and_warnings_are_pythons() -> None:
    with pytest.raises(dcid.DcidError, match='did you mean "scale"') as raised:
        dcid.run(SWEEP, set={"y.value": "scael"})
    assert raised.value.status == 2
    with pytest.raises(dcid.DcidError, match="does not vary"):
        dcid.run(SWEEP, set={"y.value": "0 * scale"})
    with pytest.warns(dcid.DcidWarning, match="left out") as warned:
        dcid.run(SWEEP, set={"y.where": "scale > 1"})
    assert warned[0].filename == __file__


def test_an_interrupt_saves_the_checkpoint(capsys: pytest.CaptureFixture[str]) -> None:
    net = {"run": "train", "data": "thumbs", "split": "split", "target": "y", "epochs": 100_000}
    endless = {**SWEEP, "matrix": {"seed": [1]}, "stages": {**SWEEP["stages"], "net": net}}  # type: ignore[dict-item]

    def interrupt_once_it_trains() -> None:
        deadline, shown = time.monotonic() + 60, ""
        while "loss" not in shown and time.monotonic() < deadline:
            time.sleep(0.05)
            shown += capsys.readouterr().err
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with interrupts ignored.
    threading.Thread(target=interrupt_once_it_trains).start()
    with pytest.raises(KeyboardInterrupt):
        dcid.run(endless, progress=True)
    assert [path for path in Path(".dcid/checkpoints").rglob("*") if path.is_file()]
