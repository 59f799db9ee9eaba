"""Turns the exports of search engines and labelling tools into plain rows."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from fewrank.ingest.formats.rows import Fault, Row, Source
from fewrank.stores.values import list_in

_PRODIGY_VERDICTS = ("accept", "reject", "ignore")
_PRODIGY_FIELDS = ("answer", "accept", "options", "config")


def unwrapped(record: dict[str, Any], source: Source) -> dict[str, Any]:
    if isinstance(record.get("_source"), dict):
        # Elasticsearch.
        fields = record["_source"]
        has_id = "id" in source.table.columns(fields)
        record = fields if has_id else {"_id": record.get("_id")} | fields
    elif isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list):
        record = record["data"] | {"label": _label_studio_choices(record["annotations"], source)}
    # BEIR nests its metadata.
    nested = record.pop("metadata") if isinstance(record.get("metadata"), dict) else {}
    return nested | record


def _label_studio_choices(annotations: list[Any], source: Source) -> list[Any]:
    given = [
        [
            choice
            for result in each.get("result") or []
            if isinstance(result, dict) and isinstance(result.get("value"), dict)
            for choice in result["value"].get("choices") or []
        ]
        for each in annotations
        if isinstance(each, dict) and not each.get("was_cancelled")
    ]
    if any(choices != given[-1] for choices in given):
        source.notes["{n} tasks have annotations that disagree, of which the last stands"] += 1
    return given[-1] if given else []


def class_names(metadata: Mapping[bytes, bytes]) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Puts the names of a Hugging Face data set's classes in place of their numbers."""
    columns = {}
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        for column, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            each = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(each.get("names"), list):
                columns[column] = dict(enumerate(each["names"]))

    def named(record: dict[str, Any]) -> dict[str, Any]:
        for column in columns.keys() & record.keys():
            names, value = columns[column], record[column]
            # A number without a name, as -1 is, marks a row that has no label.
            if isinstance(value, list):
                record[column] = [names[number] for number in value if number in names]
            else:
                record[column] = names.get(value, [] if "label" in column else None)
        return record

    return named


def single_labels(rows: Iterator[Row], source: Source) -> Iterator[Row]:
    """A row for each label, and none for a text that was rejected or has none."""
    for line, row in rows:
        if isinstance(row, Fault):
            yield line, row
            continue
        if (verdict := row.get("answer", "").strip()) in _PRODIGY_VERDICTS:
            if verdict != "accept":
                source.notes["{n} rows were rejected or ignored, and are left out"] += 1
                continue
            chosen = {"label": row["accept"]} if row.get("accept") else {}
            own = (name for name in row if name not in _PRODIGY_FIELDS and name[:1] != "_")
            row = {name: row[name] for name in own} | chosen
        labels = _themes_in(row.get("label", ""))
        if labels is None:
            yield line, Fault("label is nested, not a theme or a list of themes")
        elif not labels:
            source.notes["{n} rows are unlabelled, and are left out"] += 1
        else:
            yield from ((line, row | {"label": x} if "label" in row else row) for x in labels)


def _themes_in(cell: str) -> list[str] | None:
    """The themes in a cell, which may be a list as JSON or as Python prints it."""
    value = list_in(cell)
    listed: Any = value["choices"] if isinstance(value, dict) and "choices" in value else value
    themes = [*listed] if isinstance(listed, list | set) else [listed]
    return [str(x) for x in themes] if all(isinstance(x, str | int) for x in themes) else None
