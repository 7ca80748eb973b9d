"""The report: one page that needs nothing else."""

from lossgap.questions.contributions.picture import profiles_plot
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import WIDTHS
from lossgap.questions.gaps import picture as gap_picture
from lossgap.questions.gaps import sentences as gap_words
from lossgap.questions.importance import row_words, segments
from lossgap.questions.importance.picture import MOST_ON_A_PAGE, forest_plot
from lossgap.questions.importance.sentences import sentences
from lossgap.report.sections import sections_of
from lossgap.report.sharing import without_single_rows
from lossgap.report.warnings import grouped
from lossgap.result import ResultData
from lossgap.spec import Spec


def report_html(
    result: ResultData, spec: Spec, *, single_rows: bool = True, job_url: str | None = None
) -> str:
    """Without `single_rows`, nothing in it shows one row of the table.

    `job_url` is the job's address in a service, relative to the page. Rows are looked up there.
    """
    result = result if single_rows else without_single_rows(result)
    # The page is for passing on, and these two may hold secrets that change no number.
    rerun = spec.model_dump_json(indent=2, exclude={"metadata", "webhook"}, exclude_none=True)
    plots = {
        name: forest_plot(result, px, MOST_ON_A_PAGE).svg
        for name, px in WIDTHS.items()
        if result.methods
    }
    return _page("report/report.html", result, spec=spec, rerun=rerun, plots=plots, widths=WIDTHS)


def notebook_html(result: ResultData) -> str:
    plot = forest_plot(result, most=MOST_ON_A_PAGE) if result.methods else profiles_plot(result)
    return _page("report/notebook.html", result, plot=plot.svg)


def _page(template: str, result: ResultData, **values: object) -> str:
    return render(
        template,
        result=result,
        gap_picture=gap_picture,
        gap_words=gap_words,
        sections=sections_of(result),
        warnings=grouped(result, handled=False),
        notes=grouped(result, handled=True),
        row_words=row_words,
        segments=segments,
        sentences=sentences,
        **values,
    )
