"""Timing, and the rows of the speed table."""

import time

HEADER = "| Path | Stock library | fewrank, s | Stock, s | Ratio | Quality, fewrank and stock |"


def seconds(function, *arguments):
    """How long the call took, and its result."""
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def print_row(path, peer, ours, theirs, quality=""):
    cells = (path, peer, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}", quality)
    print("|", " | ".join(cells), "|", flush=True)


def both(metric, ours, theirs):
    return f"{metric} {100 * ours:.1f} and {100 * theirs:.1f}"
