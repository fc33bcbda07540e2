"""Find the signal that two traits share in images or brain scans.

This package starts the dcid program and reads what it writes. docs/python.md is its manual.
"""

from ._arrays import dcor, shared
from ._program import DcidError, DcidWarning
from ._results import Result, Stage, Study, predict
from ._studies import load, plan, run, runs

__all__ = ["DcidError", "DcidWarning", "Result", "Stage", "Study", "dcor", "load", "plan", "predict", "run", "runs", "shared"]
