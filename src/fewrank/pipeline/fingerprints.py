"""Hashes the code that each stage runs, so that DVC notices an edit or an upgrade.

Naming the installed files as dependencies would put this machine's paths into dvc.lock.
"""

import re
from functools import cache
from pathlib import Path

from fewrank.storage import digest

_PACKAGE = Path(__file__).parents[1]
# Ruff bans relative imports, and modules are imported from by their full names.
_IMPORT = re.compile(r"^\s*from fewrank\.([\w.]+) import", re.MULTILINE)


def code_fingerprint(module: str) -> str:
    """A hash of `module`, such as "stages.index", and of all of fewrank that it imports."""
    files, waiting = set[Path](), [module]
    while waiting:
        name = waiting.pop()
        file = _PACKAGE.joinpath(*name.split(".")).with_suffix(".py")
        if not file.exists():
            # A package, whose modules were imported by name.
            waiting += [f"{name}.{each.stem}" for each in file.with_suffix("").glob("*.py")]
        elif file not in files:
            files.add(file)
            waiting += _imports(file)
    templates = {template for file in files for template in file.parent.glob(f"{file.stem}.html")}
    return digest(*sorted(files | templates))


@cache
def _imports(file: Path) -> list[str]:
    return _IMPORT.findall(file.read_text(encoding="utf-8"))
