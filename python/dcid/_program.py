"""Starts the dcid program, and passes on its progress, warnings and errors."""

import functools
import importlib.metadata
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Sequence
from typing import IO, Any

from ._progress import ProgressBar

PathLike = str | os.PathLike[str]


class DcidError(RuntimeError):
    """dcid refused or failed. `status` is its exit status: 2 for a wrong call or manifest, and 1 for a failed step."""

    def __init__(self, message: str, status: int = 2) -> None:
        super().__init__(message)
        self.status = status


class DcidWarning(UserWarning):
    """Something that dcid has to tell, such as rows that it left out."""


@functools.cache
def _installed() -> str:
    try:
        files = importlib.metadata.files("dcid") or []
    except importlib.metadata.PackageNotFoundError:
        files = []
    found = next((str(file.locate()) for file in files if file.name in ("dcid", "dcid.exe")), None) or shutil.which("dcid")
    if found is None:
        raise DcidError("the dcid program was not found; install a wheel, or name the program in DCID_PROGRAM")
    return found


def flags(**options: object) -> list[str]:
    """Command-line flags. None is left out, and a list repeats its flag."""
    words = []
    for name, value in options.items():
        for item in value if isinstance(value, list) else [] if value is None else [value]:
            words.append(f"--{name.replace('_', '-')}={item}")
    return words


def _parse(line: bytes) -> dict[str, Any]:
    """An event. A crash writes plain text."""
    text = line.decode(errors="replace").rstrip()
    event: dict[str, Any] = json.loads(text) if text.startswith('{"event"') else {"event": "error", "message": text}
    return event


def call(arguments: Sequence[str], stdin: str = "", stdout: IO[bytes] | None = None, progress: bool | None = None) -> bytes:
    """Runs one command, and returns its output unless that goes to a file."""
    command = [os.environ.get("DCID_PROGRAM") or _installed(), "--progress=json", *arguments]
    bar, errors, cautions = ProgressBar(progress), [], []
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(stdin.encode())
        given.seek(0)
        # In a session of its own, the program gets one interrupt, from here. A second would lose its checkpoints.
        with subprocess.Popen(command, stdin=given, stdout=stdout or printed, stderr=subprocess.PIPE, start_new_session=True) as process:
            assert process.stderr is not None
            try:
                for event in map(_parse, process.stderr):
                    if event["event"] == "error":
                        errors.append(event["message"])
                    elif event["event"] == "warning":
                        cautions.append(event["message"])
                    else:
                        bar.show(event)
            except BaseException:
                _interrupt(process)
                raise
            finally:
                bar.close()
        for message in cautions:
            warnings.warn(message, DcidWarning, stacklevel=_outside())
        if process.returncode:
            raise DcidError("\n".join(errors) or f"dcid ended with status {process.returncode}", process.returncode)
        printed.seek(0)
        return printed.read()


def _interrupt(process: "subprocess.Popen[bytes]") -> None:
    """Waits while running steps save their checkpoints. A further interrupt stops the program at once."""
    try:
        if sys.platform != "win32":  # There the console has told the program already.
            process.send_signal(signal.SIGINT)
        process.communicate()
    finally:
        process.kill()


def _outside() -> int:
    """The stack level, seen from the caller, of the first frame that is not in this package."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return level
