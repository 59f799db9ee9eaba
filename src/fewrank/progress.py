"""Shows how far a long loop has come: as a bar in a terminal, and as plain lines in a log."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

Item = TypeVar("Item")

SECONDS_BETWEEN_LINES = 30.0


def progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterator[Item]:
    """A loop that ends quickly shows nothing."""
    total = len(items) if isinstance(items, Sized) else total
    if sys.stderr.isatty():
        from tqdm import tqdm

        form = "  {desc}: {percentage:3.0f}% |{bar}| {remaining} left" if total else "  {desc}: {n}"
        yield from tqdm(items, title, total, leave=False, delay=1, bar_format=form)
        return
    started = shown = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - shown >= SECONDS_BETWEEN_LINES and done != total:
            line, shown = f"  {title}: {done:,}", now
            if total:
                line += (
                    f" of {total:,}, about {duration((now - started) * (total / done - 1))} left"
                )
            print(line, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
