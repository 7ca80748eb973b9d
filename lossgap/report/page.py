"""The report: one page that needs nothing else."""

from collections.abc import Iterator

from lossgap.questions.contributions.options import ExplainSpec
from lossgap.questions.contributions.picture import profiles_plot
from lossgap.questions.contributions.sentences import row_sentences
from lossgap.questions.display import words
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import WIDTHS
from lossgap.questions.effects.sentences import outcome_words
from lossgap.questions.gaps import picture as gap_picture
from lossgap.questions.gaps import sentences as gap_words
from lossgap.questions.importance import row_words, segments, sentences
from lossgap.questions.importance.picture import MOST_ON_A_PAGE, forest_plot
from lossgap.report import findings
from lossgap.report.sections import pictures_of, sections_of
from lossgap.report.sharing import without_single_rows
from lossgap.report.warnings import grouped
from lossgap.result import ResultData
from lossgap.spec import Spec


def report_html(
    result: ResultData, spec: Spec, *, single_rows: bool = True, job_url: str | None = None
) -> str:
    """Without `single_rows`, nothing in it shows one row of the table, and it has no spec.

    `job_url` is the job's address in a service, relative to the page. Rows are looked up there.
    """
    result = result if single_rows else without_single_rows(result)
    # The page is for passing on, and these two may hold secrets that change no number.
    rerun = spec.model_dump_json(indent=2, exclude={"metadata", "webhook"}, exclude_none=True)
    most = max((row_words.n_leading(it, result) for it in result.leading_blocks), default=0)
    plots = {
        size: forest_plot(result, px, most, has_members=False).svg
        for size, px in WIDTHS.items()
        if result.methods
    }
    sections = [it for it in sections_of(result) if single_rows or it.name != "rows"]
    return _page(
        "report/report.html",
        result,
        spec=spec,
        subject=_subject(result, spec),
        facts=list(_facts(result, spec)),
        rerun=single_rows and rerun,
        job_url=job_url,
        id_column=spec.explain.id if isinstance(spec.explain, ExplainSpec) else None,
        row_sentences=row_sentences,
        plots=plots,
        widths=WIDTHS,
        sections=sections,
        pictures=pictures_of(result),
    )


def notebook_html(result: ResultData) -> str:
    plot = forest_plot(result, most=MOST_ON_A_PAGE) if result.methods else profiles_plot(result)
    return _page("report/notebook.html", result, plot=plot.svg, sections=sections_of(result))


def _subject(result: ResultData, spec: Spec) -> str:
    """What the drivers matter for."""
    if spec.event is None:
        return words.printable(spec.target or "the model's predictions", 80)
    statuses = [str(it) for it in spec.event_values or []]
    event = f"{spec.event} = {words.series(statuses, last='or')}" if statuses else spec.event
    return words.printable(f"the risk of {event}", 80)


def _facts(result: ResultData, spec: Spec) -> Iterator[str]:
    """What the answer rests on, for the line under the title."""
    yield row_words.rows_used(result)
    if spec.event is not None:
        yield f"follow-up in the column {words.printable(str(spec.target), 60)}"
    for block in result.leading_blocks[:1]:
        count = len({name for row in block.importances for name in row.columns})
        yield f"{count:,} column{'s' * (count > 1)} scored"
        yield row_words.model_name(block).removeprefix("the ")


def _page(template: str, result: ResultData, **values: object) -> str:
    return render(
        template,
        result=result,
        findings=findings,
        gap_picture=gap_picture,
        gap_words=gap_words,
        outcome_words=outcome_words,
        warnings=grouped(result, handled=False),
        notes=grouped(result, handled=True),
        row_words=row_words,
        segments=segments,
        sentences=sentences,
        **values,
    )
