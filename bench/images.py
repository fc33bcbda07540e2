"""Writes the inputs of the image benchmarks."""

import glob
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np


def cohort(folder, kind, count, ixi):
    """Scans that all differ: a real head at 1 mm with noise, or random bytes of 24³ ("small") or 8³ ("tiny")."""
    import nibabel
    from scipy import ndimage, spatial

    head = nibabel.as_closest_canonical(nibabel.load(sorted(glob.glob(ixi + "/*"))[0])).get_fdata(dtype="f4")
    head = ndimage.zoom(head, np.array([182, 218, 182]) / head.shape, order=1)

    def write(k):
        random = np.random.default_rng(k)
        affine = np.diag([-1.0, 1, 1, 1])
        if kind in ("small", "tiny"):
            voxels = random.integers(0, 256, [24 if kind == "small" else 8] * 3, "u1")
        else:
            voxels = abs(head + 9 * random.standard_normal(head.shape, "f4"))
        if kind == "brain":
            voxels *= head > 200
        elif kind in ("whole", "int16", "oblique"):
            voxels = voxels.round().astype("f4" if kind == "whole" else "i2")
        if kind == "oblique":
            affine[:3] = np.c_[spatial.transform.Rotation.from_rotvec(random.normal(0, 0.1, 3)).as_matrix(), random.normal(0, 20, 3)]
        extension = ".nii" if kind in ("plain", "small", "tiny") else ".nii.gz"
        nibabel.save(nibabel.Nifti1Image(voxels, affine), f"{folder}/{k}{extension}")

    os.mkdir(folder)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(int(count))))
    with open(folder + "/traits.csv", "w") as table:
        table.write("id,trait\n" + "".join(f"{k},{k % 17}\n" for k in range(int(count))))
    os.sync()


def photos(folder, kind, count, source):
    """Mosaics of real pictures at twice their size: of about ImageNet's size, or a camera's with an EXIF orientation."""
    from PIL import Image

    tiles = np.stack([Image.open(path).resize((64, 64), Image.BICUBIC) for path in sorted(glob.glob(source + "/*/*.jpg"))])
    exif = Image.Exif()
    exif[274] = 6
    options = {"progressive": {"progressive": True}, "camera": {"exif": exif}}.get(kind, {})

    def write(k):
        random = np.random.default_rng(k)
        height, width = (3000, 4000) if kind == "camera" else (random.integers(333, 418), 500)
        grid = random.choice(tiles, (height // 64 + 1, width // 64 + 1))
        mosaic = grid.swapaxes(1, 2).reshape(64 * len(grid), -1, 3)[:height, :width]
        Image.fromarray(mosaic).save(f"{folder}/{k}.{'png' if kind == 'png' else 'jpg'}", quality=90, **options)

    os.mkdir(folder)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(int(count))))
    os.sync()


def pillow(folder):
    from PIL import Image, ImageOps

    def read(path):
        return np.array(ImageOps.exif_transpose(Image.open(path)).convert("RGB").resize((224, 224), Image.BILINEAR))

    start = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        np.stack(list(pool.map(read, glob.glob(folder + "/*"))))
    print(json.dumps({"seconds": time.perf_counter() - start}))


def change(path):
    with open(path, "r+b") as scan:
        scan.seek(-8, os.SEEK_END)
        scan.write(os.urandom(8))


def shapes(path, export):
    """The rendered scenes, in the exact layout of the published 3dshapes.h5."""
    import h5py
    import pandas

    images = np.load(export + "/images.npy", mmap_mode="r")
    with h5py.File(path, "w") as file:
        stored = file.create_dataset("images", images.shape, "u1", chunks=(15000, 4, 4, 1), compression="gzip")
        for first in range(0, len(images), 15000):
            stored[first : first + 15000] = images[first : first + 15000]
        file["labels"] = pandas.read_parquet(export + "/table.parquet").drop(columns="id").to_numpy()


{"cohort": cohort, "photos": photos, "pillow": pillow, "change": change, "shapes": shapes}[sys.argv[1]](*sys.argv[2:])
