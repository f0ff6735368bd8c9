"""Tables of benchmark results: column means and Markdown output."""

from collections.abc import Iterable, Mapping
from statistics import fmean


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*columns: str) -> None:
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_table(table: Mapping[str, Mapping[str, float]]) -> None:
    """Print one row per key of `table`, with one decimal. Missing values give empty cells."""
    columns = _collect_columns(table.values())
    print_header("", *columns)
    for label, row in table.items():
        print_row(label, *(f"{row[name]:.1f}" if name in row else "" for name in columns))


def average_rows(rows: list[dict[str, float]]) -> dict[str, float]:
    """Return the mean of each column over the rows that have it."""
    return {
        name: fmean(row[name] for row in rows if name in row) for name in _collect_columns(rows)
    }


def _collect_columns(rows: Iterable[Mapping[str, float]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))
