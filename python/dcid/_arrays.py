"""Studies of data in memory."""

from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ._inputs import Images, Values, as_array, as_frame, common_labels, ids_of, labels_of, paths_of, save_table, scratch
from ._program import DcidError, PathLike, call, flags
from ._results import Result, Study
from ._studies import Options, study_command


def _is_feature_pair(images: Images) -> bool:
    return isinstance(images, tuple | list) and len(images) == 2 and all(getattr(matrix, "ndim", 0) == 2 for matrix in images)


def _column(values: Values, name: str, labels: "pd.Index[Any]") -> pd.DataFrame:
    frame = as_frame(values, name, labels)
    if frame.shape[1] != 1:
        raise DcidError(f"{name} has {frame.shape[1]} columns; give one value for each row")
    return frame


def _side_by_side(frames: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """One table, matched by index, and the columns that came from each frame. A name that is taken gets a suffix."""
    names: dict[str, list[str]] = {}
    taken = {"id"}
    for role, frame in frames.items():
        names[role] = [f"{column}_{role}" if column in taken else column for column in frame.columns]
        taken.update(names[role])
    return pd.concat([frame.set_axis(names[role], axis=1) for role, frame in frames.items()], axis=1), names


def _save_images(images: Images, labels: "pd.Index[Any] | None", folder: Path) -> tuple[str, dict[str, object]]:
    """The template of `dcid init` for these images, and the settings that point it to them."""
    if (paths := paths_of(images)) or labels is None:
        listed = pd.DataFrame({"path": [str(path) for path in paths]}, labels)
        return "scans", {"cohort.paths": save_table(listed, folder / "scans.arrow", ids=labels is not None), "cohort.images": None}
    if _is_feature_pair(images):
        for k, matrix in enumerate(images, 1):
            save_table(as_frame(matrix, "f", labels), folder / f"features{k}.arrow")
        return "features", {f"b{k}.path": folder / f"features{k}.arrow" for k in (1, 2)}
    np.savez(folder / "images.npz", images=as_array(images), id=np.array(ids_of(labels)))
    return "arrays", {"cohort.images": folder / "images.npz", "cohort.array": "images"}


def shared(
    images: Images,
    y1: Values,
    y2: Values,
    *,
    adjust: Values = None,
    group: Values = None,
    ids: Values = None,
    set: dict[str, object] | None = None,
    **options: Unpack[Options],
) -> Study:
    """Finds the signal that two traits share: the study that `dcid init` writes, on data in memory.

    images  an array or a tensor with an image in each row; the paths of scans; or a pair of matrices of features
    y1, y2  the traits: numbers or classes
    adjust  covariates to regress out
    group   each row's subject or family
    ids     the labels of rows that have no index, for matching them with Series that have
    set     overrides, such as {"seed": [1, 2, 3]}
    """
    first = images[0] if _is_feature_pair(images) else images
    given = {"y1": y1, "y2": y2, "adjust": adjust, "group": group}
    labels = labels_of(first) if ids is None else pd.Index(ids)
    # Paths without labels are matched by the program, which finds the traits' labels in them.
    named = [index for values in (y1, y2) if (index := labels_of(values)) is not None and not index.isin(range(len(first))).all()]
    by_path = labels is None and len(named) == 2 and bool(paths_of(images))
    if labels is None:
        labels = named[0] if by_path else common_labels(len(first), **given)
    if not by_path and (len(labels) != len(first) or labels.has_duplicates):
        raise DcidError(f"the {len(first)} images need as many distinct labels, and have {labels.nunique()}")
    frames = {
        role: (as_frame if role == "adjust" else _column)(values, role, labels) for role, values in given.items() if values is not None
    }
    table, names = _side_by_side(frames)
    with scratch() as folder:
        traits = save_table(table, folder / "traits.arrow")
        template, settings = _save_images(images, None if by_path else labels, folder)
        manifest = folder / "shared.yaml"
        call(["init", template, *flags(table=traits, id="id", trait=names["y1"] + names["y2"], out=manifest)])
        settings |= {"adjust": names.get("adjust"), "split.group": names.get("group")}
        printed = study_command("run", manifest, settings | (set or {}), **options)
    return Study(printed, pd.Series(list(labels), ids_of(labels), name=labels.name))


def dcor(
    x: Values,
    y: Values,
    *,
    given: Values = None,
    cache: PathLike | None = None,
    **settings: object,
) -> "pd.Series[Any]":
    """The distance correlation of x and y, or the partial one given a third variable, with its test.

    Further keywords are settings of the kind `dcor`, such as `permutations`.
    """
    variables = {name: values for name, values in {"x": x, "y": y, "given": given}.items() if values is not None}
    plain = [values for values in variables.values() if labels_of(values) is None]
    labels = common_labels(len(plain[0]), **variables) if plain else x.index
    stages: dict[str, dict[str, object]] = {"dcor": {"run": "dcor", **settings}}
    with scratch() as folder:
        for name, values in variables.items():
            frame = as_frame(values, name, labels)
            frame = frame.set_axis([f"{name}{k + 1}" for k in range(frame.shape[1])], axis=1)
            numbers = all(dtype.kind in "fiub" for dtype in frame.dtypes)
            stages[name] = {"run": "load_features" if numbers else "load_table", "path": save_table(frame, folder / f"{name}.arrow")}
            stages["dcor"] |= {name: name, f"{name}_columns": None if numbers else list(frame.columns)}
        printed = study_command("run", {"stages": stages}, None, "--no-export", cache=cache or folder / "store")
        row: pd.Series[Any] = Result(printed)["dcor"]["result"].iloc[0]
    return row.rename(None)
