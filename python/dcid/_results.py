"""A run's results, read from the store."""

import html
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ._inputs import Images, is_path, labels_of, paths_of, save_array, scratch
from ._program import PathLike, call, flags


def _frame(source: str | pa.BufferReader) -> pd.DataFrame:
    # A thread that still holds Python's bytes would abort the interpreter at its exit.
    frame: pd.DataFrame = pq.ParquetFile(source).read(use_threads=isinstance(source, str)).to_pandas()
    return frame


class Stage(Mapping[str, Any]):
    """One stage's files, by their names without the extension.

    A table is a DataFrame, stacked over the sweep. An npy file is a read-only, memory-mapped array. Any other file is bytes.
    """

    def __init__(self, printed: Mapping[str, Any], name: str, cell: Mapping[str, object]) -> None:
        self._printed, self._cell = printed, cell
        self._files: dict[str, str | None] = printed["files"][name]
        self.name = name
        self.kind: str = printed["stages"][name]["kind"]

    @property
    def summary(self) -> pd.DataFrame:
        """The stage's rows in the printed result."""
        return pd.DataFrame(self._printed["results"].get(self.name, []))

    def at(self, **axes: object) -> "Stage":
        """The cells of a sweep that have these values of its axes."""
        return Stage(self._printed, self.name, {**self._cell, **axes})

    def save(self, name: str, path: PathLike) -> Path:
        """Writes a file, such as "model", to a path where there is none yet. A table is written as Parquet."""
        with Path(path).open("xb") as file:
            try:
                self._get(name, file)
            except BaseException:
                Path(path).unlink()
                raise
        return Path(path)

    def _get(self, name: str, file: Any = None) -> bytes:
        index = {"store": self._printed["store"], "stages": {self.name: self._printed["stages"][self.name]}}
        cell = [f"{axis}={str(value).lower() if isinstance(value, bool) else value}" for axis, value in self._cell.items()]
        return call(["get", *flags(format="parquet", cell=cell), "--", "-", self.name, name], json.dumps(index), file)

    def __getitem__(self, name: str) -> Any:
        file = next((file for file in self._files if name in (file, file.partition(".")[0])), None)
        if file is None:
            raise KeyError(f"{self.name} has no {name!r}; it has {', '.join(self)}")
        stored = self._files[file]
        whole = stored if stored and not self._cell and Path(stored).exists() else None
        if file.endswith(".parquet"):
            return _frame(whole or pa.BufferReader(self._get(file)))
        if not file.endswith(".npy"):
            return self._get(file)
        if whole:
            return np.load(whole, mmap_mode="r")
        with scratch() as folder:  # The mapping outlives the file's name.
            return np.load(self.save(file, folder / file), mmap_mode="r")

    def __contains__(self, name: object) -> bool:
        return name in self._files or name in list(self)

    def __iter__(self) -> Iterator[str]:
        return (file.partition(".")[0] for file in self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        return f"<dcid.Stage {self.name} ({self.kind}): {', '.join(self)}>"


class Result(Mapping[str, Stage]):
    """A run's stages by name, exported or not. In a notebook it shows its report."""

    def __init__(self, printed: Mapping[str, Any]) -> None:
        self._printed = printed
        self.ran: int = printed.get("ran", 0)
        self.cached: int = printed.get("cached", 0)
        self.out = Path(printed["out"]).resolve() if "out" in printed else None
        self.report = Path(printed["report"]).resolve() if "report" in printed else None
        self._page = ""
        with suppress(FileNotFoundError):  # It is read now, since a later run takes the folder.
            self._page = self.report.read_text(encoding="utf-8") if self.report else ""

    def __getitem__(self, name: str) -> Stage:
        if name not in self._printed["files"]:
            raise KeyError(f"there is no stage {name!r}; there are {', '.join(self)}")
        return Stage(self._printed, name, {})

    def __iter__(self) -> Iterator[str]:
        return iter(self._printed["files"])

    def __len__(self) -> int:
        return len(self._printed["files"])

    def __repr__(self) -> str:
        return f"<dcid.{type(self).__name__}: {self.ran} ran, {self.cached} cached; stages {', '.join(self)}>"

    def _repr_html_(self) -> str | None:
        style = "width: 100%; height: 720px; border: 1px solid #d9dee3; resize: vertical"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self._page)}"></iframe>' if self._page else None


class Study(Result):
    """The result of `dcid.shared`."""

    def __init__(self, printed: Mapping[str, Any], labels: "pd.Series[Any]") -> None:
        super().__init__(printed)
        self._labels = labels

    @property
    def verdict(self) -> "pd.Series[Any]":
        """Whether the traits share a signal in the images (`found`), with the evidence and the `reason`."""
        row: pd.Series[Any] = self["psi"]["verdict"].iloc[0]
        return row

    @property
    def correlations(self) -> pd.DataFrame:
        """Each surrogate's correlation with the other trait."""
        table: pd.DataFrame = self["psi"]["correlations"]
        return table

    @property
    def psi(self) -> pd.DataFrame:
        """ψ1 and ψ2 for each image, with the index that it was given."""
        table: pd.DataFrame = self["psi"]["surrogate"].set_index("id").reindex(self._labels.index)
        return table.assign(held_out=table["held_out"].eq(True)).set_axis(pd.Index(self._labels).rename(self._labels.name))

    def predict(self, images: Images) -> pd.DataFrame:
        """Ẑ, ψ and both traits for new images."""
        with scratch() as folder:
            return predict(self["psi"].save("model", folder / "model.dcid"), images)


def predict(model: PathLike, images: Images | PathLike, *, masks: Sequence[PathLike] = (), backend: str | None = None) -> pd.DataFrame:
    """Applies a study's model file to an array of images, or to files of scans or arrays."""
    with scratch() as folder:
        given = [images] if is_path(images) else images
        files = paths_of(given) or [save_array(given, folder / "images.npy")]
        out = folder / "predicted.parquet"
        call(["predict", *flags(out=out, mask=list(masks), backend=backend), "--", str(model), *map(str, files)])
        table = _frame(str(out))
    if files[0].parent == folder:
        return table.drop(columns="id")
    labels = labels_of(images)
    return table if labels is None else table.set_axis(labels)
