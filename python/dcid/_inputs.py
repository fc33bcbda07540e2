"""Writes arrays, tensors and pandas objects as files for the program."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa

from ._program import DcidError

# An array, a tensor, a Series, a DataFrame or a list, with a row for each subject.
Values = Any
# Such values, the paths of scans, or a tuple of two matrices of features.
Images = Any


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="dcid-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def paths_of(images: Images) -> list[Path]:
    """The paths in a list or a Series of them, and none of anything else."""
    if isinstance(images, Sequence | pd.Series) and all(is_path(item) for item in images):
        return [Path(item).absolute() for item in images]
    return []


def labels_of(values: Values) -> "pd.Index[Any] | None":
    return values.index if isinstance(values, pd.Series | pd.DataFrame) else None


def as_array(values: Values) -> npt.NDArray[Any]:
    if hasattr(values, "detach"):  # a PyTorch tensor; NumPy has no bfloat16
        values = values.detach().cpu()
        values = values.float() if "bfloat16" in str(values.dtype) else values
    return np.asarray(values)


def save_array(values: Values, path: Path) -> Path:
    np.save(path, as_array(values), allow_pickle=False)
    return path


def as_frame(values: Values, name: str, labels: "pd.Index[Any]") -> pd.DataFrame:
    """A table with names for its columns. Values that have no index take the labels, in order."""
    if isinstance(values, Mapping):
        return pd.concat([as_frame(column, str(key), labels).set_axis([str(key)], axis=1) for key, column in values.items()], axis=1)
    if isinstance(values, list | tuple) and values and all(isinstance(column, pd.Series) for column in values):
        return pd.concat([as_frame(column, f"{name}{k + 1}", labels) for k, column in enumerate(values)], axis=1)
    if isinstance(values, pd.Series):
        values = values.to_frame(values.name if isinstance(values.name, str) else name)
    if isinstance(values, pd.DataFrame):
        if values.index.has_duplicates:
            raise DcidError(f"the index of {name} has {values.index[values.index.duplicated()][0]!r} twice, so its rows cannot be matched")
        return values.rename(columns=lambda column: column if isinstance(column, str) else f"{name}{column}")
    array = np.asarray(values, dtype=object) if isinstance(values, list | tuple) and None in values else as_array(values)
    if array.ndim == 0 or len(array) != len(labels):
        raise DcidError(f"{name} has the shape {array.shape}, and there are {len(labels)} rows; give a value for each, or a Series")
    array = array.reshape(len(array), -1)
    names = [name] if array.shape[1] == 1 else [f"{name}{k + 1}" for k in range(array.shape[1])]
    return pd.DataFrame(array, labels, names, copy=False).infer_objects()


def common_labels(rows: int, **given: Values) -> "pd.Index[Any]":
    """The labels for values that have none: the row numbers, or else the index that all the others have."""
    indexes = {name: index for name, values in given.items() if (index := labels_of(values)) is not None}
    numbers = pd.RangeIndex(rows)
    if all(index.equals(numbers) for index in indexes.values()):
        return numbers
    first = next(iter(indexes.values()))
    if len(first) == rows and all(index.equals(first) for index in indexes.values()):
        if first.isin(numbers).all():
            raise DcidError(
                f"the index of {', '.join(indexes)} is the row numbers in another order, which may or may not be the arrays' order; "
                "call .sort_index() if it numbers their rows, or .to_numpy() if the order is theirs"
            )
        return first
    if all(index.isin(numbers).all() for index in indexes.values()):
        return numbers
    raise DcidError(
        f"the arrays have no index to match that of {', '.join(indexes)}; give their rows' labels as `ids`, or use pandas for all"
    )


def ids_of(labels: "pd.Index[Any]") -> list[str]:
    if isinstance(labels, pd.MultiIndex):
        return ["_".join(map(str, label)) for label in labels]
    return [str(label) for label in labels.tolist()]


def save_table(frame: pd.DataFrame, path: Path, *, ids: bool = True) -> Path:
    """Writes Arrow, with the index as the column id."""
    table = pa.table([pa.array(column, from_pandas=True) for _, column in frame.items()], names=list(frame.columns))
    if ids:
        table = table.add_column(0, "id", pa.array(ids_of(frame.index), pa.string()))
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)
    return path
