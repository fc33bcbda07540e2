"""Runs and plans manifests, and opens earlier runs."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

import pandas as pd

from ._program import PathLike, call, flags
from ._results import Result

Manifest = PathLike | Mapping[str, Any]


class Options(TypedDict, total=False):
    """Flags of `dcid run`, and whether to show progress."""

    cache: PathLike
    out: PathLike
    jobs: int
    memory: str
    backend: str
    progress: bool


def _plain(value: Any) -> Any:
    """What JSON lacks: paths, ranges, and NumPy's and pandas' values."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else dict(value) if isinstance(value, Mapping) else list(value)


def _yaml(value: object) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False)


def study_command(
    verb: str, manifest: Manifest, set: Mapping[str, object] | None, *more: str, progress: bool | None = None, **options: object
) -> dict[str, Any]:
    """Runs a verb that takes a manifest, and returns its --json."""
    sets = [f"{name}={value if isinstance(value, str | os.PathLike) else _yaml(value)}" for name, value in (set or {}).items()]
    source, text = ("-", _yaml(manifest)) if isinstance(manifest, Mapping) else (os.fspath(manifest), "")
    printed: dict[str, Any] = json.loads(call([verb, "--json", *flags(set=sets, **options), *more, "--", source], text, progress=progress))
    return printed


def _names(only: str | Sequence[str] | None) -> str | None:
    return only if only is None or isinstance(only, str) else ",".join(only)


def run(
    manifest: Manifest, set: Mapping[str, object] | None = None, *, only: str | Sequence[str] | None = None, **options: Unpack[Options]
) -> Result:
    """Runs a study: a manifest's path, the name of a built-in one, or a manifest as a dict.

    `set` overrides parameters, axes and settings, as in {"seed": [1, 2], "net1.epochs": 5}.
    """
    return Result(study_command("run", manifest, set, only=_names(only), **options))


def plan(
    manifest: Manifest, set: Mapping[str, object] | None = None, *, only: str | Sequence[str] | None = None, cache: PathLike | None = None
) -> pd.DataFrame:
    """Says what `run` would do, and why: a row for each step. It runs nothing."""
    return pd.DataFrame(study_command("plan", manifest, set, only=_names(only), cache=cache)["steps"])


def load(folder: PathLike, *, cache: PathLike | None = None) -> Result:
    """Opens an earlier run by its export folder, such as results/study or one that `runs` lists."""
    return Result(json.loads(call(["get", *flags(cache=cache), "--", os.fspath(folder)])))


def runs(folder: PathLike | None = None) -> pd.DataFrame:
    """Lists the runs that were exported to a folder, with what differed. `load` opens one."""
    return pd.DataFrame(json.loads(call(["runs", "--json", "--", *([] if folder is None else [os.fspath(folder)])]))["runs"])
