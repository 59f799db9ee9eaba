"""Hashes the code that each stage runs, so that DVC notices an edit or an upgrade.

Naming the installed files as dependencies would put this machine's paths into dvc.lock.
"""

import ast
from functools import cache
from pathlib import Path

from fewrank.storage import digest

_PACKAGE = Path(__file__).parents[1]


def code_fingerprint(module: str) -> str:
    """A hash of `module`, such as "stages.index", and of all of fewrank that it imports."""
    files, waiting = set[Path](), [f"fewrank.{module}"]
    while waiting:
        for file in _files_of(waiting.pop()) - files:
            files.add(file)
            waiting += _imports(file)
    templates = {template for file in files for template in file.parent.glob(f"{file.stem}.html")}
    return digest(*sorted(files | templates))


def _files_of(name: str) -> set[Path]:
    """Those that importing `name` runs: its own, and that of each package around it."""
    parts = name.split(".")[1:]
    places = [_PACKAGE.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]
    files = [*(place / "__init__.py" for place in places), places[-1].with_suffix(".py")]
    return set(filter(_exists, files))


_exists = cache(Path.is_file)


@cache
def _imports(file: Path) -> list[str]:
    """Ruff bans relative imports. Those inside a function of an __init__.py are left out, since
    no stage calls `fewrank.open`."""
    tree, names = ast.parse(file.read_bytes()), []
    for node in tree.body if file.name == "__init__.py" else ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{each.name}" for each in node.names)]
    return [name for name in names if name.partition(".")[0] == "fewrank"]
