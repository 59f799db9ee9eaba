"""The typed contents of params.yaml."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fewrank.errors import ParamsError

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                [nearest] = get_close_matches(str(key), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key {key!r}. Did you mean {nearest!r}?")
        return given


class Ingest(Section):
    max_bad_share: Share = 0.1
    test_share: Share = 0.3


class Models(Section):
    encoder: str = "auto"
    reranker: str = "auto"
    query_prompt: str | None = None
    document_prompt: str | None = None


class Tuning(Section):
    steps: Count | Literal["auto"] = "auto"
    learning_rate: Annotated[float, Field(gt=0)] = 1e-4


class Index(Section):
    exact_up_to: Count = 50_000


class Ranker(Section):
    max_rerank_depth: Count = 50


class Report(Section):
    max_queries: Positive = 400


class Release(Section):
    tolerance: Share = 0.02
    keep: Annotated[int, Field(ge=2)] = 5


class Params(Section):
    language: Annotated[str, Field(pattern=r"^(auto|[a-z]{2,3})$")] = "auto"
    relevant_grade: Positive = 1
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    store: Literal["embedded"] = "embedded"
    quantize: bool = True
    ingest: Ingest = Ingest()
    models: Models = Models()
    themes: Tuning = Tuning()
    retriever: Tuning = Tuning()
    index: Index = Index()
    ranker: Ranker = Ranker()
    report: Report = Report()
    release: Release = Release()


def load_params(path: Path) -> Params:
    try:
        # YAML 1.2, as DVC reads it: 2e-5 is a number and `no` is Norwegian.
        return Params.model_validate(YAML(typ="safe", pure=True).load(path) or {})
    except YAMLError as error:
        raise ParamsError(f"{path.name} is not valid YAML: {error}") from error
    except ValidationError as error:
        faults = (
            ": ".join(filter(None, [".".join(map(str, fault["loc"][:2])), fault["msg"]]))
            for fault in error.errors()
        )
        message = "; ".join(faults).replace("Value error, ", "")
        raise ParamsError(f"{path.name}: {message}") from error
