"""Writes a folder of inputs for the benchmarks of every kind. In each, y1 and y2 share the factor z."""

import os
import shutil
import sys

import numpy as np
import pandas

random = np.random.default_rng(1)


def people(rows):
    z, p1, p2, age = random.standard_normal((4, rows), "f4")
    table = pandas.DataFrame({"id": range(rows), "z": z, "p1": p1, "p2": p2, "y1": z + p1, "y2": z + p2, "age": 60 + 8 * age})
    table["site"] = random.choice(["north", "south", "west"], rows)
    table["family"] = random.integers(rows, size=rows)
    table.to_csv("people.csv", index=False, float_format="%.6g")
    return table


def mixed(factors, shape):
    """Noise, with a pattern for each factor."""
    patterns = random.standard_normal((factors.shape[1], np.prod(shape)), "f4")
    for rows in np.array_split(factors.to_numpy("f4"), len(factors) // 1000 + 1):
        yield (rows @ patterns + random.standard_normal((len(rows), patterns.shape[1]), "f4")).reshape(-1, *shape)


def features(table):
    for name, private in ("a", "p1"), ("b", "p2"):
        np.save(name, np.concatenate(list(mixed(table[["z", private]], [48]))))


def pictures(table):
    blocks = mixed(table[["z", "p1", "p2"]], [28, 28])
    np.save("pictures", np.concatenate([(128 + 25 * block).clip(0, 255).astype("u1") for block in blocks]))


def photos(table):
    from PIL import Image

    shutil.copy(network, "network.onnx")
    os.mkdir("photos")
    pictures = (picture for block in mixed(table[["z", "p1", "p2"]], [48, 64, 3]) for picture in block)
    for row, picture in enumerate(pictures):
        Image.fromarray((128 + 25 * picture[: 40 + row % 9]).clip(0, 255).astype("u1")).save(f"photos/{row}.jpg")


def shapes(table):
    import h5py

    with h5py.File("shapes.h5", "w") as file:
        rows = len(table)
        images = file.create_dataset("images", (rows, 64, 64, 3), "u1", chunks=(min(rows, 15000), 4, 4, 1), compression=1)
        for first in range(0, rows, 15000):
            shades = random.integers(256, size=(min(15000, rows - first), 1, 1, 3), dtype="u1")
            images[first : first + 15000] = np.tile(shades, (1, 64, 64, 1))
        file["labels"] = random.random((rows, 6))


def scans(table):
    import nibabel

    os.mkdir("scans")
    volumes = (volume for block in mixed(table[["z", "p1", "p2"]], [37, 45, 39]) for volume in block)
    for row, volume in enumerate(volumes):
        nibabel.save(nibabel.Nifti1Image((500 + 50 * volume).astype("i2"), np.diag([-4.0, 4, 4, 1])), f"scans/sub-{row}_T1w.nii")


def heads(table):
    """One smooth anatomy in an ellipsoid, with noise, under headers that turn and move it."""
    import nibabel
    from scipy import ndimage, spatial

    os.mkdir("heads")
    shape = np.array([37, 45, 39])
    inside = (((np.indices(shape).T - shape / 2) / (0.4 * shape)) ** 2).sum(-1).T < 1
    anatomy = inside * (500 + 1500 * ndimage.gaussian_filter(random.standard_normal(shape), 1.2))
    for row in range(len(table)):
        affine = np.eye(4)
        affine[:3] = np.c_[4 * spatial.transform.Rotation.from_rotvec(random.normal(0, 0.1, 3)).as_matrix(), random.normal(0, 20, 3)]
        nibabel.save(nibabel.Nifti1Image(random.normal(anatomy, 20).astype("i2"), affine), f"heads/{row}.nii")


family, folder, rows, network = sys.argv[1:]
os.mkdir(folder)
os.chdir(folder)
{"features": features, "pictures": pictures, "photos": photos, "shapes": shapes, "scans": scans, "heads": heads}[family](people(int(rows)))
os.sync()
