from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import pandas as pd
import pytest

import dcid

pytestmark = pytest.mark.filterwarnings("ignore::dcid.DcidWarning")

ROWS = 240
LINEAR: dict[str, object] = {"net1.model": "linear", "net2.model": "linear"}


@pytest.fixture
def people() -> pd.DataFrame:
    """Two traits that share z, under labels that do not sort as the rows do."""
    random = np.random.default_rng(1)
    labels = pd.Index([f"s{k:03}" for k in random.permutation(ROWS)], name="person")
    frame = pd.DataFrame(random.normal(size=(ROWS, 4)), labels, ["z", "p1", "p2", "age"])
    return frame.assign(fat=frame.z + frame.p1, volume=frame.z + frame.p2, site=np.resize(["A", "B", "C"], ROWS))


def volumes(people: pd.DataFrame) -> Any:
    images = np.random.default_rng(2).normal(size=(len(people), 6, 6, 6)).astype("f4")
    for k, factor in enumerate(["z", "p1", "p2"]):
        images[:, 2 * k : 2 * k + 2] += people[factor].to_numpy()[:, None, None, None]
    return images


def test_a_study_of_an_array(people: pd.DataFrame) -> None:
    images = volumes(people)
    study = dcid.shared(images, people.fat, people.volume, adjust=people[["age", "site"]], set=LINEAR)
    assert study.verdict.found
    assert study.verdict.y1 == "fat (adjusted for age, site)"
    assert study.psi.index.equals(people.index)
    assert study.psi.held_out.all()
    assert study.psi.psi1.corr(people.z) > 0.6
    np.testing.assert_allclose(study.predict(images[:5]).psi1, study.psi.psi1[:5], atol=1e-4)

    shuffled = people.sample(frac=1, random_state=3)
    again = dcid.shared(images, shuffled.fat, people.volume, adjust=shuffled[["age", "site"]], ids=people.index, set=LINEAR)
    pd.testing.assert_frame_equal(again.psi, study.psi)
    assert dcid.shared(images, people.fat, people.volume, adjust=people[["age", "site"]], set=LINEAR).ran == 0
    with pytest.raises(dcid.DcidError, match="as `ids`"):
        dcid.shared(images, shuffled.fat, people.volume)


def test_a_study_of_scans_finds_the_labels_in_their_paths(people: pd.DataFrame) -> None:
    for label, image in zip(people.index, volumes(people), strict=True):
        nibabel.save(nibabel.Nifti1Image(image + 10, np.eye(4)), f"{label}_T1.nii")
    settings = LINEAR | {"scans.shape": [6, 6, 6], "scans.normalize": "none"}
    study = dcid.shared(sorted(Path().glob("*.nii")), people.fat, people.volume > 0, set=settings)
    assert study.verdict.found
    assert study.psi.psi1.corr(people.z) > 0.6
    paths = pd.Series([f"{label}_T1.nii" for label in people.index], people.index)
    pd.testing.assert_frame_equal(dcid.shared(paths[::-1], people.fat, people.volume > 0, set=settings).psi.loc[people.index], study.psi)
    np.testing.assert_allclose(study.predict(paths[:3]).psi1[people.index[:3]], study.psi.psi1[:3], atol=1e-4)


class Tensor:
    """What the package asks of a PyTorch tensor that has a gradient."""

    def __init__(self, values: Any) -> None:
        self.values, self.ndim = values, values.ndim

    def __len__(self) -> int:
        return len(self.values)

    def detach(self) -> Any:
        return self

    def cpu(self) -> Any:
        return self.values


def test_a_study_of_features_with_groups(people: pd.DataFrame) -> None:
    noise = np.random.default_rng(4).normal(size=(2, ROWS, 2)) / 10
    a, b = people[["z", "p1"]].to_numpy() + noise[0], people[["z", "p2"]].to_numpy() + noise[1]
    study = dcid.shared((Tensor(a), b), Tensor(people.fat.to_numpy()), list(people.volume), group=np.arange(ROWS) // 2)
    assert study.verdict.found
    assert np.corrcoef(study.psi.z1, people.z)[0, 1] > 0.9
    assert study["split"].at(fold=1)["split"].groupby("group").part.nunique().max() == 1
    with pytest.raises(dcid.DcidError, match="there are 240 rows"):
        dcid.shared((a, b), np.zeros(5), np.zeros(ROWS))


def centred_distances(x: Any) -> Any:
    d = np.linalg.norm(x[:, None] - x[None], axis=2)
    return d - d.mean(0) - d.mean(1)[:, None] + d.mean()


def test_dcor_is_its_definition(people: pd.DataFrame) -> None:
    x, y = people[["z", "p1"]], people.volume**2
    a, b = centred_distances(x.to_numpy()), centred_distances(y.to_numpy()[:, None])
    plain = dcid.dcor(x.to_numpy(), y.to_numpy())
    assert plain.dcor == pytest.approx(np.sqrt((a * b).mean() / np.sqrt((a * a).mean() * (b * b).mean())))
    assert plain.p < 0.01
    assert dcid.dcor(x, y[::-1]).dcor == pytest.approx(plain.dcor)
    assert dcid.dcor(x, people.site, permutations=99).p > 0.05
    assert abs(dcid.dcor(people.fat, people.volume, given=people.z).pdcor) < dcid.dcor(people.fat, people.volume).rstar / 2
    assert not list(Path().iterdir())
