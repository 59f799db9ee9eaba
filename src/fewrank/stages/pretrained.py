"""Exports each pretrained model once on a machine, and copies it to the workspaces that use it."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from huggingface_hub import try_to_load_from_cache

from fewrank.models.network import GRAPH_FILE, QUERY_GRAPH_FILE, WEIGHTS_FILE, ModelCard, Network
from fewrank.models.tokenizer import ModelTokenizer, Tokens
from fewrank.models.transformer import load_tokenizer
from fewrank.pipeline.fingerprints import code_fingerprint
from fewrank.releases.listing import FILES_FILE, damaged_file, write_listing
from fewrank.storage import copy_tree, digest, staged
from fewrank.training.export.rounding import is_faithful
from fewrank.training.export.sample import SAMPLE_OPENINGS

_KEPT_EXPORTS = 8
_LIBRARIES = ("torch", "transformers", "sentence-transformers", "tokenizers", "onnx")
_MODEL, _PRECISE = "model", "precise"


@dataclass(frozen=True)
class Pretrained:
    """`source` is a hub name or a folder. `prompts` override an encoder's own."""

    source: str
    is_reranker: bool = False
    prompts: dict[str, str] = field(default_factory=dict)

    def save(self, folder: Path, texts: Sequence[str], quantize: bool) -> None:
        """It is int8 only if it stays close to float32 on these texts of the user's."""
        with self._exported(quantize) as export:
            if not quantize or self._bears_rounding(export, texts):
                copy_tree(export / _MODEL, folder)
                return
        self.save(folder, texts, quantize=False)

    def _bears_rounding(self, export: Path, texts: Sequence[str]) -> bool:
        card = ModelCard.load(export / _MODEL)
        if card.precision == "float32":
            return True
        tokenizer, texts = load_tokenizer(export / _MODEL, card), [*SAMPLE_OPENINGS[:2], *texts]
        probes = {GRAPH_FILE: self._inputs(tokenizer, texts)}
        if card.routed:
            probes[QUERY_GRAPH_FILE] = tokenizer.singles(texts, "query")
        return all(
            is_faithful(*(Network(export / each / graph)(inputs) for each in (_MODEL, _PRECISE)))
            for graph, inputs in probes.items()
        )

    def _inputs(self, tokenizer: ModelTokenizer, texts: Sequence[str]) -> list[Tokens]:
        if not self.is_reranker:
            return tokenizer.singles(texts, "document")
        # A text's opening stands for a query: every other pair matches.
        return tokenizer.pairs([(texts[at - at % 2][:50], text) for at, text in enumerate(texts)])

    @contextmanager
    def _exported(self, quantize: bool) -> Iterator[Path]:
        # The lock also keeps another workspace's run from pruning what is being copied.
        with _exports() as exports, FileLock(exports / ".lock"):
            name = self._name(quantize)
            if name is None or damaged_file(exports / name, contents=True):
                with staged(exports / "newest") as folder:
                    self._export(folder, quantize)
                    write_listing(folder)
                # A model that was only now downloaded had no name before.
                name = self._name(quantize) or "unnamed"
                shutil.rmtree(exports / name, ignore_errors=True)
                (exports / "newest").rename(exports / name)
            (exports / name).touch()
            listings = exports.glob(f"*/{FILES_FILE}")
            used = sorted((x.parent for x in listings), key=lambda x: x.stat().st_mtime)
            for folder in used[:-_KEPT_EXPORTS]:
                shutil.rmtree(folder)
            yield exports / name

    def _export(self, folder: Path, quantize: bool) -> None:
        from fewrank.training.export.saving import export
        from fewrank.training.trainable import load_encoder, load_reranker

        source = self.source
        model = load_reranker(source) if self.is_reranker else load_encoder(source, self.prompts)
        probe = self._inputs(model.tokenizer, SAMPLE_OPENINGS)
        export(model, folder / _MODEL, probe, quantize, folder / _PRECISE)
        if self.is_reranker:
            # Nothing tunes it.
            (folder / _MODEL / WEIGHTS_FILE).unlink(missing_ok=True)

    def _name(self, quantize: bool) -> str | None:
        """It changes with all that an export depends on. None if the model is not here yet."""
        if revision := _revision(self.source):
            code = [code_fingerprint("stages.pretrained"), *map(version, _LIBRARIES)]
            return digest(salt=json.dumps([asdict(self), revision, quantize, code]))
        return None


def _revision(source: str) -> str | None:
    if Path(source).is_dir():
        return digest(*sorted(filter(Path.is_file, Path(source).rglob("*"))))
    with suppress(ValueError):
        for name in ("config.json", "modules.json"):
            if isinstance(file := try_to_load_from_cache(source, name), str):
                return Path(file).parent.name
    return None


@contextmanager
def _exports() -> Iterator[Path]:
    """The machine's folder of exports, or a temporary one for a user who cannot write there."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(os.environ.get("FEWRANK_EXPORTS") or Path(cache, "fewrank", "exports"))
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        yield folder if os.access(folder, os.W_OK) else Path(scratch)
