"""Reads Excel workbooks."""

from collections.abc import Iterator

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fewrank.errors import DataError
from fewrank.ingest.formats.rows import HEADER_WITHIN, Row, Source, plain_cell, rows_below_header
from fewrank.ingest.splits import split_named


def read_workbook(source: Source) -> Iterator[Row]:
    """Every visible sheet that has the table's columns. The others are named in notes."""
    grids, table = {}, source.table
    try:
        book = CalamineWorkbook.from_path(source.path)
        for sheet in book.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                source.notes[f"the sheet {sheet.name!r} was not read, as it is hidden"] += 1
            elif sheet.typ == SheetTypeEnum.WorkSheet:
                grids[sheet.name] = _grid(
                    book.get_sheet_by_name(sheet.name, load_merged_cells=True)
                )
    except CalamineError as error:
        raise DataError(f"{source.name} is not a readable workbook: {error}") from error
    tables = [name for name, x in grids.items() if any(map(table.is_header, x[:HEADER_WITHIN]))]
    for name, grid in grids.items():
        if name in tables or not tables:
            split = split_named(name) if "split" in table.optional else None
            for line, row in rows_below_header(enumerate(grid, 1), source):
                if split and isinstance(row, dict):
                    row["split"] = row.get("split") or split
                yield line, row
        elif grid:
            lacking = ", ".join(table.missing(table.columns(max(grid, key=table.known_columns))))
            source.notes[f"the sheet {name!r} was not read, as it has no column {lacking}"] += 1


def _grid(sheet: CalamineSheet) -> list[list[str]]:
    """A cell that is merged downwards stands in each of its rows."""
    values = sheet.to_python(skip_empty_area=False)
    grid = [["" if isinstance(x, CellError) else plain_cell(x) for x in row] for row in values]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in grid[top + 1 : bottom + 1]:
            if any(row) and left < len(row):
                row[left] = grid[top][left]
    return grid
