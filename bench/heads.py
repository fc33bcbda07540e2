"""Changes real heads in known ways, for the benchmarks of registration and quality, and scores what comes back."""

import glob
import json
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import nibabel as nb
import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial.transform import Rotation

job, folder, seed, *arguments = sys.argv[1:]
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
    mm = np.linalg.norm((ramp(v) - place) * v.shape * nb.affines.voxel_sizes(a) / 2, axis=-1)
    return np.where(mm < 22, 0.2 * np.percentile(v, 98), v), a


def stripped(v, a):
    """What lies 14 mm under the skin, down to a slanted plane: about the brain, with a rough edge."""
    mm = nb.affines.voxel_sizes(a)
    head = ndimage.binary_closing(np.pad(v > 0.12 * np.percentile(v, 98), 9), iterations=int(10 / mm[0]))
    head = np.stack([ndimage.binary_fill_holes(plane) for plane in head.T]).T
    deep = ndimage.distance_transform_edt(head, mm)[9:-9, 9:-9, 9:-9] > 14
    place = ramp(v) * v.shape * mm / 2
    return v * deep * (place[deep][:, 2].max() - place[..., 2] < 110 - 0.35 * place[..., 1]), a


def unchanged(v, a):
    return v, a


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
VIEWS = {"same": unchanged, "shaded": UNUSUAL["shaded"], "neckless": UNUSUAL["neckless"], "t2": t2, "stripped": stripped}


def read(path):
    scan = nb.as_closest_canonical(nb.load(path))
    return scan.get_fdata(dtype="f4"), scan.affine


def damage(source, view="same"):
    """A cohort with three scans of each damage and five of each oddity. A file's name ends with what was done to it."""
    os.mkdir(folder)
    changes = [*DAMAGED.items()] * 3 + [*UNUSUAL.items()] * 5
    for k, path in enumerate(random.permutation(sorted(glob.glob(source + "/*.nii*")))):
        name, change = changes[k] if k < len(changes) else ("plain", unchanged)
        voxels, affine = change(*VIEWS[view](*read(path)))
        label = "bad" if name in DAMAGED else "sound"
        nb.save(nb.Nifti1Image(voxels.astype("f4"), affine), f"{folder}/{os.path.basename(path)[:6]}-{label}-{name}.nii")


def eleven(source):
    """The cohort under its own names, with one scan of each damage."""
    os.mkdir(folder)
    for name in os.listdir(source):
        shutil.copyfile(f"{source}/{name}", f"{folder}/{name}")
    for path, change in zip(random.permutation(sorted(glob.glob(folder + "/*"))), DAMAGED.values(), strict=False):
        voxels, affine = change(*read(path))
        nb.save(nb.Nifti1Image(voxels.astype("f4"), affine), path)


def move(source, repeats):
    """Each head as a template, and in a folder beside it copies that are changed, turned by up to 30°, shifted and given noise."""
    os.mkdir(folder)
    motions = {}
    for k, path in enumerate(sorted(glob.glob(source + "/*.nii*"))):
        v, a = read(path)
        os.mkdir(f"{folder}/{k}")
        nb.save(nb.Nifti1Image(v, a), f"{folder}/{k}.nii")
        middle, level = nb.affines.apply_affine(a, ndimage.center_of_mass(v)), np.percentile(v, 98)
        for view, change in VIEWS.items():
            changed, own = change(v, a)
            for repeat in range(int(repeats)):
                turn = Rotation.from_rotvec(direction() * (uniform(0, 30) if repeat else 30), degrees=True).as_matrix()
                motion = nb.affines.from_matvec(turn, middle - turn @ middle + uniform(-10, 10, 3))
                moved = ndimage.affine_transform(changed, np.linalg.inv(motion @ own) @ own, order=1)
                moved = abs(moved + 0.02 * level * random.standard_normal(moved.shape, "f4") * (moved > 0))
                origin = nb.affines.from_matvec(np.eye(3), uniform(-30, 30, 3))
                nb.save(nb.Nifti1Image((1000 * moved / level).astype("i2"), origin @ own), f"{folder}/{k}/{k}-{view}-{repeat}.nii")
                motions[f"{k}-{view}-{repeat}"] = {"motion": (origin @ motion).tolist(), "middle": middle.tolist()}
    with open(folder + "/motions.json", "w") as file:
        json.dump(motions, file)


def errors(poses):
    """How far each view's poses are from the motions: in mm at the head's centre of mass, and in degrees."""
    with open(folder + "/motions.json") as file:
        motions = json.load(file)
    rows = []
    for id, pose in poses.items():
        gap, middle = np.linalg.solve(motions[id]["motion"], pose), motions[id]["middle"]
        mm = np.linalg.norm(nb.affines.apply_affine(gap, middle) - middle)
        degrees = np.degrees(Rotation.from_matrix(gap[:3, :3]).magnitude())
        rows.append({"view": id.split("-")[1], "mm": mm, "degrees": degrees, "within": 100.0 * (mm < 1 and degrees < 1)})
    table = pd.DataFrame(rows).groupby("view").agg({"mm": "median", "degrees": "median", "within": "mean"})
    return {f"{view} {name}": x for (view, name), x in table.stack().items()}


def score(transforms):
    table = pd.read_parquet(transforms).set_index("id").loc[:, "m11":"m34"]
    print(json.dumps(errors({id: np.r_[row.values.reshape(3, 4), [[0, 0, 0, 1]]] for id, row in table.iterrows()})))


def simpleitk():
    """Registers and resamples the moved heads by Mattes' mutual information on three levels, a scan to a core."""
    import SimpleITK as sitk

    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    to_ras = np.diag([-1, -1, 1, 1])

    def register(path):
        fixed, moving = templates[os.path.dirname(path) + ".nii"], sitk.ReadImage(path, sitk.sitkFloat32)
        pose = sitk.Euler3DTransform(sitk.CenteredTransformInitializer(fixed, moving, sitk.Euler3DTransform()))
        method = sitk.ImageRegistrationMethod()
        method.SetMetricAsMattesMutualInformation(32)
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentagePerLevel([0.25, 0.1, 0.02], 1)
        method.SetInterpolator(sitk.sitkLinear)
        method.SetOptimizerAsRegularStepGradientDescent(2, 0.005, 200, gradientMagnitudeTolerance=1e-8)
        method.SetOptimizerScalesFromPhysicalShift()
        method.SetShrinkFactorsPerLevel([4, 2, 1])
        method.SetSmoothingSigmasPerLevel([4, 2, 0])
        method.SetInitialTransform(pose)
        method.Execute(fixed, moving)
        sitk.Resample(moving, [64] * 3, pose, sitk.sitkLinear, fixed.GetOrigin(), [3.75] * 3, fixed.GetDirection())
        matrix = nb.affines.from_matvec(np.reshape(pose.GetMatrix(), (3, 3)), pose.TransformPoint([0, 0, 0]))
        return os.path.basename(path)[:-4], to_ras @ matrix @ to_ras

    start = time.perf_counter()
    templates = {path: sitk.ReadImage(path) for path in glob.glob(folder + "/*.nii")}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        poses = dict(pool.map(register, glob.glob(folder + "/*/*.nii")))
    print(json.dumps({"seconds": time.perf_counter() - start, "scans": len(poses), **errors(poses)}))


{"damage": damage, "eleven": eleven, "move": move, "score": score, "simpleitk": simpleitk}[job](*arguments)
