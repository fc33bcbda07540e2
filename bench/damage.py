"""Writes a cohort of real scans, some damaged and some unusual but sound. A file's name ends with what was done to it."""
import glob
import os
import sys

import nibabel as nb
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

folder, source, seed = sys.argv[1:]
random = np.random.default_rng(int(seed))
uniform, sign = random.uniform, lambda: random.choice([-1, 1])


def direction():
    d = random.normal(size=3)
    return d / np.linalg.norm(d)


def turned(v, a, degrees):
    turn, middle = Rotation.from_rotvec(direction() * degrees, degrees=True).as_matrix(), (np.array(v.shape) - 1) / 2
    return ndimage.affine_transform(v, turn, middle - turn @ middle, order=1), a


def part(v, a, axis, start, end, crop):
    """What lies between two shares of the object's extent, cropped or with 0 around it."""
    filled = np.nonzero((v > 0.3 * np.percentile(v, 99)).mean(tuple({0, 1, 2} - {axis})) > 0.02)[0]
    keep = [slice(None)] * 3
    keep[axis] = slice(*(int(filled[0] + share * np.ptp(filled)) if 0 < share < 1 else None for share in (start, end)))
    if crop:
        image = nb.Nifti1Image(v, a).slicer[tuple(keep)]
        return image.get_fdata(), image.affine
    out = np.zeros_like(v)
    out[tuple(keep)] = v[tuple(keep)]
    return out, a


def cut(v, a):
    axis, share = random.integers(3), uniform(0.25, 0.5)
    return part(v, a, axis, *((0, 1 - share) if axis == 2 or sign() > 0 else (share, 1)), sign() > 0)


def t2(v, a):
    level = np.percentile(v, 98)
    head = ndimage.binary_fill_holes(ndimage.binary_closing(v > 0.12 * level))
    return np.interp(v / level, [0, 0.12, 0.3, 0.55, 0.8, 1, 2], [0, 0.15, 1, 0.6, 0.35, 0.5, 0.8]) * head * level, a


def ramp(v):
    return np.stack(np.meshgrid(*[np.linspace(-1, 1, n) for n in v.shape], indexing="ij"), -1)


def lesion(v, a):
    place = np.array(ndimage.center_of_mass(v)) / v.shape * 2 - 1 + [0.25 * sign(), uniform(-0.3, 0.2), 0.25]
    return np.where(np.linalg.norm((ramp(v) - place) * v.shape * nb.affines.voxel_sizes(a) / 2, axis=-1) < 22, 0.2 * np.percentile(v, 98), v), a


DAMAGED = {
    "blank": lambda v, a: (0 * v + random.choice([0, 7]), a),
    "nan": lambda v, a: (np.where(random.random(v.shape) < uniform(0.55, 0.95), np.nan, v), a),
    "noise": lambda v, a: (ndimage.gaussian_filter(random.normal(100, 50, v.shape), random.choice([0, 1])), a),
    "upside": lambda v, a: (np.flip(v, [(2,), (0, 2), (1, 2)][random.integers(3)]), a),
    "backwards": lambda v, a: (np.flip(v, [(1,), (0, 1)][random.integers(2)]), a),
    "inverted": lambda v, a: ((v.max() - v) * (v > sign() * 0.1 * np.percentile(v, 98)), a),
    "t2": t2,
    "scaled": lambda v, a: (v, a * [*[uniform(1.25, 2) ** sign()] * 3, 1]),
    "stretched": lambda v, a: (v, a * [*random.permutation([1, 1, uniform(1.4, 2) ** sign()]), 1]),
    "cut": cut,
    "unregistrable": lambda v, a: turned(v, a, uniform(110, 150)),
}
UNUSUAL = {
    "tilted": lambda v, a: turned(v, a, uniform(20, 30)),
    "shaded": lambda v, a: (v * np.exp(0.5 * ramp(v) @ direction()), a),
    "neckless": lambda v, a: part(v, a, 2, uniform(0.2, 0.3), 1, sign() > 0),
    "sized": lambda v, a: (v, a * [*[1 + 0.07 * sign()] * 3, 1]),
    "grainy": lambda v, a: (abs(v + 0.04 * np.percentile(v, 98) * random.normal(size=v.shape)), a),
    "lesion": lesion,
}

os.mkdir(folder)
changes = [*DAMAGED.items()] * 3 + [*UNUSUAL.items()] * 5
for k, path in enumerate(random.permutation(sorted(glob.glob(source + "/*.nii*")))):
    scan = nb.as_closest_canonical(nb.load(path))
    name, change = changes[k] if k < len(changes) else ("plain", lambda v, a: (v, a))
    voxels, affine = change(scan.get_fdata(), scan.affine)
    label = "bad" if name in DAMAGED else "sound"
    nb.save(nb.Nifti1Image(voxels.astype("f4"), affine), f"{folder}/{os.path.basename(path)[:6]}-{label}-{name}.nii")
