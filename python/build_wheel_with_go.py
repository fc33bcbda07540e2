"""Builds the wheel: this package, and the dcid program for one platform.

pip calls `build_wheel`, which compiles the program with Go. A release gives a program that is built already:

    python build_wheel_with_go.py PROGRAM linux/amd64 dist
"""

import base64
import hashlib
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from os import environ
from pathlib import Path

HERE = Path(__file__).resolve().parent

# The program is static, so it runs with any C library.
TAGS = {
    "linux/amd64": "manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_13_0_x86_64",
    "darwin/arm64": "macosx_13_0_arm64",
    "windows/amd64": "win_amd64",
}


def _output(*command: str, **variables: str) -> str:
    return subprocess.run(command, cwd=HERE.parent, env=environ | variables, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def _version() -> str:
    """A release's tag, or else a development version that names the commit."""
    described = _output("git", "describe", "--tags", "--always")
    release = re.fullmatch(r"v(\d+(\.\d+)*)", described)
    return release[1] if release else "0.dev0+" + re.sub(r"\W", ".", described)


def _pack(program: Path, target: str, folder: Path) -> str:
    project = tomllib.loads((HERE / "pyproject.toml").read_text())["project"]
    version = _version()
    info = f"dcid-{version}.dist-info"
    metadata = [
        "Metadata-Version: 2.1",
        "Name: dcid",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"License: {project['license']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {name}" for name in project["dependencies"]),
    ]
    wheel = ["Wheel-Version: 1.0", "Generator: dcid", "Root-Is-Purelib: false"]
    wheel += [f"Tag: py3-none-{tag}" for tag in TAGS[target].split(".")]
    script = f"dcid-{version}.data/scripts/{program.name}"
    files = {f"dcid/{path.name}": path.read_bytes() for path in sorted((HERE / "dcid").iterdir()) if path.is_file()}
    files[script] = program.read_bytes()
    files[f"{info}/LICENSE"] = (HERE.parent / "LICENSE").read_bytes()
    files[f"{info}/METADATA"] = "\n".join([*metadata, ""]).encode()
    files[f"{info}/WHEEL"] = "\n".join([*wheel, ""]).encode()
    record = [
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}"
        for name, data in files.items()
    ]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,", ""]).encode()

    filename = f"dcid-{version}-py3-none-{TAGS[target]}.whl"
    with zipfile.ZipFile(folder / filename, "w") as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if name == script else 0o100644) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return filename


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None) -> str:
    """The hook of PEP 517."""
    with tempfile.TemporaryDirectory() as built:
        _output("go", "build", "-trimpath", "-ldflags=-s -w", "-o", built, "./cmd/dcid", GOTOOLCHAIN="auto")
        target = "/".join(_output("go", "env", "GOOS", "GOARCH", GOTOOLCHAIN="auto").split())
        return _pack(next(Path(built).iterdir()), target, Path(wheel_directory))


if __name__ == "__main__":
    print(Path(sys.argv[3]) / _pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
