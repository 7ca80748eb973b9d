"""Results and progress in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from lossgap.api import Result
from lossgap.reporting import words
from lossgap.result import Importance, MethodResult

PIPED_WIDTH = 110


def print_result(result: Result) -> None:
    console = _console()
    for block in result.methods:
        model = block.model
        heading = f"{words.title(block)}: {model.learner.name} on {result.n_rows:,} rows"
        console.print(f"{heading}, skill {words.percent(model.skill)}", style="bold")
        console.print(words.printable(words.headline(block, result)) + "\n", soft_wrap=True)
        for line in console.render_lines(_table(block, result, console), pad=False):
            text = Text.assemble(*((part.text, part.style or "") for part in line))
            text.rstrip()  # cells are padded to their column's width
            console.print(text, soft_wrap=True)
        console.print()
    print_warnings(result, console)


def print_warnings(result: Result, console: Console | None = None) -> None:
    console = console or _console(stderr=True)
    for warning in result.warnings:
        text = f"Warning ({warning.code}): {words.printable(warning.message)}\n"
        console.print(text, style="yellow", soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with the tasks done and their total."""
    console = _console(stderr=True)
    columns = ("Fitting", BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    return console


def _table(block: MethodResult, result: Result, console: Console) -> Table:
    header = ["feature", "estimate", f"{100 * result.interval.level:g}% interval", "p adj.", "rank"]
    rows = [
        [
            words.printable(row.feature, console.width // 4 if console.is_terminal else 40),
            words.figure(row.estimate),
            words.interval(row),
            words.p_value(row.p_adjusted),
            words.rank_range(row) if row.rank_lower else str(row.rank),
        ]
        for row in block.importances
    ]
    used = sum(max(map(len, column)) + 2 for column in zip(header, *rows, strict=True))
    bars = _bars(block.importances, min(max(console.width - used, 8), 30))
    table = Table(box=None, pad_edge=False)
    for at, name in enumerate([*header, ""]):
        table.add_column(name, justify="right" if 0 < at < len(header) else "left", no_wrap=True)
    for cells, bar, row in zip(rows, bars, block.importances, strict=True):
        table.add_row(*cells, bar, style="bold" if words.is_clear(row, result) else None)
    return table


def _bars(rows: list[Importance], width: int) -> Iterator[str]:
    """Each interval as a line, with o for the estimate and | for zero."""
    spans = [[v for v in (row.estimate, row.lower, row.upper) if v is not None] for row in rows]
    low, high = min(0, *map(min, spans)), max(0, *map(max, spans))

    def place(value: float) -> int:
        return round((value - low) / (high - low or 1) * (width - 1))

    for span in spans:
        cells = ["-" if place(min(span)) <= at <= place(max(span)) else " " for at in range(width)]
        cells[place(0)] = "|"
        cells[place(span[0])] = "o"
        yield "".join(cells).rstrip()
