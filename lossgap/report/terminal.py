"""Results and progress in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from lossgap.questions.display import words
from lossgap.questions.effects.sentences import outcome_words
from lossgap.questions.gaps.sentences import gap_sentences
from lossgap.questions.importance import row_words, sentences
from lossgap.questions.importance.drift_page import direction, drift_sentences
from lossgap.questions.importance.result import Drift, Importance, MethodResult
from lossgap.report.findings import findings
from lossgap.report.sections import sections_of
from lossgap.report.warnings import grouped
from lossgap.result import ResultData

PIPED_WIDTH = 110


def print_result(result: ResultData) -> None:
    console = _console()
    if leak := sentences.leakage(result):
        console.print(leak + "\n", style="bold yellow", soft_wrap=True)
    _print_section("Why it differs", gap_sentences(result), console)
    for block in result.methods:
        rows = (
            f"{block.n_rows:,} rows" if block.segment is not None else row_words.rows_used(result)
        )
        heading = f"{row_words.title(block, result)}: {block.model.learner.name} on {rows}"
        console.print(heading, style="bold")
        if block.segment is None:
            console.print("\n".join(sentences.headline(block, result)) + "\n", soft_wrap=True)
        if any(block is each for each in result.leading_blocks):
            _print_findings(block, result, console)
        _print_table(_table(block, result, console), console)
        console.print()
        if block.segment is None and (said := sentences.paragraphs(block, result)):
            console.print("\n".join(said) + "\n", soft_wrap=True)
    for section in sections_of(result):
        _print_section(section.heading, section.sentences, console)
    for handled in (False, True):
        for group in grouped(result, handled):
            _print_warning(console, group.code, group.text, handled)


def _print_findings(block: MethodResult, result: ResultData, console: Console) -> None:
    found = findings(block, result)
    if not any(each.change for each in found):
        return
    table = Table(box=None, pad_edge=False)
    for name in ("driver", outcome_words(block.cause, result), ""):
        table.add_column(words.printable(name, 60), overflow="fold")
    for each in found:
        if change := each.change:
            where = ", ".join(filter(None, [each.where, change.turn]))
            amount = change.amount + f" ({change.interval})" * bool(change.interval)
            table.add_row(row_words.name(each.driver), words.printable(amount), where)
    _print_table(table, console)
    console.print()


def _print_section(heading: str, said: list[str], console: Console) -> None:
    if said:
        console.print(heading, style="bold")
        console.print("\n".join(said) + "\n", soft_wrap=True)


def print_drift(drift: Drift) -> None:
    console, table = _console(), Table(box=None, pad_edge=False)
    console.print("\n".join(drift_sentences(drift)) + "\n", soft_wrap=True)
    for at, name in enumerate(
        ["feature", "a", "b", "a - b", f"{100 * drift.level:g}% interval", "p adj."]
    ):
        table.add_column(name, justify="right" if at else "left", no_wrap=True)
    for item in drift.items:
        table.add_row(
            words.printable(item.feature, 40),
            *(words.percent(each.estimate) for each in (item.a, item.b, item)),
            f"{words.percent(item.lower)} to {words.percent(item.upper)}",
            words.p_value(item.p_adjusted),
            style="bold" if direction(item, drift) else None,
        )
    _print_table(table, console)


def print_warnings(result: ResultData) -> None:
    """Print every warning in full, on standard error."""
    for warning in result.warnings:
        text = words.printable(warning.message)
        _print_warning(_console(stderr=True), warning.code, text, warning.handled)


def _print_warning(console: Console, code: str, text: str, handled: bool) -> None:
    kind, style = ("Note", "dim") if handled else ("Warning", "yellow")
    console.print(f"{kind} ({code}): {text}\n", style=style, soft_wrap=True)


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


def _print_table(table: Table, console: Console) -> None:
    for line in console.render_lines(table, pad=False):
        text = Text.assemble(*((part.text, part.style or "") for part in line))
        text.rstrip()  # cells are padded to their column's width
        console.print(text, soft_wrap=True)


def _table(block: MethodResult, result: ResultData, console: Console) -> Table:
    level = f"{100 * result.interval.level:g}% interval"
    header = ["feature", "size", level, "verdict", "p adj.", "rank"]
    has_shares = any(row.share for row in block.drivers)
    header += ["share"] * has_shares
    rows = [row for driver in block.drivers for row in (driver, *row_words.members(driver, block))]
    longest = console.width // 4 if console.is_terminal else 40
    lines = [
        [
            "  " * bool(row.family) + words.printable(row_words.name(row), longest),
            words.percent(row.scaled.estimate),
            row_words.interval(row),
            row.verdict or "-",
            words.p_value(row.p_adjusted),
            "" if row.family else row_words.rank(row),
            *[words.percent(row.share.estimate) if row.share else ""] * has_shares,
        ]
        for row in rows
    ]
    used = sum(max(map(len, column)) + 2 for column in zip(header, *lines, strict=True))
    bars = _bars(rows, min(max(console.width - used, 8), 30))
    table = Table(box=None, pad_edge=False)
    for at, name in enumerate([*header, ""]):
        table.add_column(name, justify="right" if 0 < at < len(header) else "left", no_wrap=True)
    for cells, bar, row in zip(lines, bars, rows, strict=True):
        style = "dim" if row.family else "bold" if row_words.matters(row, result) else None
        table.add_row(*cells, bar, style=style)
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
