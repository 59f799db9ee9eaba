"""The typed contents of params.yaml."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from fewrank.errors import ParamsError

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]
Switch = bool | Literal["auto"]
WhiteningSetting = Literal["auto", "none", "pca", "zca", "cholesky", "pca-cor", "zca-cor"]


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
    max_deleted_share: Share = 0.1
    test_share: Share = 0.3
    day_first: Switch = "auto"
    columns: dict[
        Literal["documents", "labels", "queries", "judgments", "synonyms"], dict[str, str]
    ] = {}


class Models(Section):
    encoder: str = "auto"
    reranker: str = "auto"
    query_prompt: str | None = None
    document_prompt: str | None = None


class Tuning(Section):
    steps: Count | Literal["auto"] = "auto"
    learning_rate: Annotated[float, Field(gt=0)] = 1e-4


class Themes(Tuning):
    loss: Literal["contrastive", "cosine"] = "contrastive"
    pairs: Positive | Literal["oversampling", "undersampling", "unique"] = "oversampling"
    multi_label: Switch = "auto"
    metadata: list[str] | Literal["auto"] = "auto"
    unlabelled: Switch = "auto"


class Hallucinate(Section):
    use: Switch = "auto"
    fill_to: Positive = 16


class Classifier(Section):
    whitening: WhiteningSetting = "auto"


class Whiten(Section):
    method: WhiteningSetting = "auto"


class Index(Section):
    exact_up_to: Count = 50_000
    workers: Literal["local", "ray"] = "local"
    gpus_per_worker: Annotated[float, Field(ge=0)] = 0


class Weaviate(Section):
    alias: Annotated[str, Field(pattern=r"^(auto|[A-Z]\w{0,200})$")] = "auto"
    shards: Positive | Literal["auto"] = "auto"
    replicas: Positive = 1
    quantization: Literal["auto", "none", "rq", "bq", "sq", "pq"] = "auto"
    ef: Positive = 256
    ef_construction: Positive = 128
    max_connections: Positive = 32


class Ranker(Section):
    max_rerank_depth: Count = 50


class Report(Section):
    max_queries: Positive = 400


class Release(Section):
    tolerance: Share = 0.03
    keep_classifier: bool = True
    keep: Annotated[int, Field(ge=2)] = 5


class Serve(Section):
    log_queries: bool = True
    keep_days: Positive = 90


class Level(Section):
    grade: Annotated[int, Field(ge=0, le=100)]
    name: Annotated[str, Field(min_length=1)]
    guidance: str = ""


class Grading(Section):
    scale: Annotated[list[Level], Field(min_length=2, max_length=10)] | None = None
    daily_goal: Positive = 40
    second_opinions: Share = 0.1

    @model_validator(mode="after")
    def _scale_rises_from_zero(self) -> Self:
        grades = [level.grade for level in self.scale or ()]
        if grades and grades != sorted({0, *grades}):
            raise ValueError("the grades of the scale must rise from 0, with none given twice")
        return self


class UserDemo(Section):
    query: str
    passage: str
    grade: Count
    reasoning: str | None = None


class Judge(Section):
    model: str | None = None
    teacher: str | None = None
    endpoint: Annotated[str, Field(pattern=r"^https?://[^@?]+$")] | None = None
    max_calls: Count = 1000
    min_agreement: Share = 0.4
    rounds: Count = 8
    max_num: Positive = 2
    allow_duplicate: bool = False
    user_demos: list[UserDemo] = []
    disable_evolve: bool = False


class Monitor(Section):
    window: Annotated[int, Field(ge=30)] = 100
    days: Positive = 7
    false_alarms: Annotated[float, Field(gt=0, lt=1)] = 0.03
    cool_down_hours: Annotated[float, Field(ge=0)] = 24
    slow_seconds: Annotated[float, Field(gt=0)] = 3
    overdue_hours: Annotated[float, Field(gt=0)] = 6
    page: Annotated[str, Field(pattern=r"^https?://\S+$")] = "http://127.0.0.1:8000"


class Schedule(Section):
    refresh: str | None = "*/15 * * * *"
    monitor: str | None = "0 6 * * *"
    retrain: str | None = "0 2 * * 0"


class Params(Section):
    language: Annotated[str, Field(pattern=r"^(auto|[a-z]{2,3})$")] = "auto"
    relevant_grade: Positive | Annotated[float, Field(gt=0)] = 1
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    store: Literal["embedded", "weaviate"] = "embedded"
    quantize: bool = True
    ingest: Ingest = Ingest()
    models: Models = Models()
    themes: Themes = Themes()
    hallucinate: Hallucinate = Hallucinate()
    classifier: Classifier = Classifier()
    retriever: Tuning = Tuning()
    whiten: Whiten = Whiten()
    index: Index = Index()
    weaviate: Weaviate = Weaviate()
    ranker: Ranker = Ranker()
    report: Report = Report()
    release: Release = Release()
    serve: Serve = Serve()
    grading: Grading = Grading()
    judge: Judge = Judge()
    monitor: Monitor = Monitor()
    schedule: Schedule = Schedule()

    @model_validator(mode="after")
    def _scale_reaches_relevant_grade(self) -> Self:
        if self.grading.scale and self.grading.scale[-1].grade < self.relevant_grade:
            raise ValueError("no grade of grading.scale reaches relevant_grade")
        return self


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
