"""Tune, prove and release a search from a few theme labels and judged queries."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from fewrank.errors import FewrankError

if TYPE_CHECKING:
    from fewrank.releases.live import LiveRelease

__all__ = ["FewrankError", "open"]

# Set here because libraries read these on import, and subprocesses inherit them.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    # NumPy and SciPy each have a pool of threads. Left to spin, they slow a head's fit fourfold.
    "OPENBLAS_THREAD_TIMEOUT": "8",
}.items():
    os.environ.setdefault(_name, _value)


def open(workspace: str | os.PathLike[str] = ".") -> LiveRelease:
    """Open a workspace for `search` and `classify`. The object follows promotions and rollbacks."""
    from fewrank.releases.live import LiveRelease
    from fewrank.workspace import Workspace

    return LiveRelease(Workspace.at(workspace))
