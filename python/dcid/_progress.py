"""Shows a run's progress in a notebook or on a terminal."""

import html
import shutil
import sys
from typing import Any


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class ProgressBar:
    """One bar for a whole run. By default it is shown in a notebook and on a terminal."""

    def __init__(self, wanted: bool | None) -> None:
        self._notebook = _in_notebook()
        self._wanted = self._notebook or sys.stderr.isatty() if wanted is None else wanted
        self._steps = self._finished = 0
        self._running: dict[str, float] = {}
        self._handle: Any = None
        self._drawn = False

    def show(self, event: dict[str, Any]) -> None:
        if event["event"] == "plan":
            self._steps = event.get("steps", 0)
        elif event["event"] == "step":
            self._finished += 1
            self._running.pop(event["step"], None)
        elif event["event"] == "progress" and self._wanted:
            self._running[event["step"]] = min(1, event.get("done", 0) / event.get("total", 1))
            share = min(1, (self._finished + sum(self._running.values())) / max(1, self._steps))
            self._draw(share, f"{self._finished} of {self._steps} steps · {event['step']}: {event['message']}")

    def close(self) -> None:
        if self._drawn:
            self._draw(None, "")

    def _draw(self, share: float | None, text: str) -> None:
        self._drawn = True
        if not self._notebook:
            width = shutil.get_terminal_size().columns - 1
            line = "" if share is None else f"{share:4.0%} {text}"
            print(f"\r{line:{width}.{width}}", end="\r", file=sys.stderr, flush=True)
            return
        bundle = {"text/html": "" if share is None else f'<progress value="{share:.3f}"></progress> {html.escape(text)}'}
        if self._handle is None:
            self._handle = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)
