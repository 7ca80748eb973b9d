"""The report: one page that needs nothing else."""

from lossgap.result import Result
from lossgap.spec import Spec
from lossgap.views.plot import forest_plot
from lossgap.views.rendering import render

PHONE_WIDTH = 370


def report_html(result: Result, spec: Spec) -> str:
    # The page is for passing on, and these two may hold secrets that change no number.
    rerun = spec.model_dump_json(indent=2, exclude={"metadata", "webhook"}, exclude_none=True)
    plots = {"wide": forest_plot(result).svg, "narrow": forest_plot(result, PHONE_WIDTH).svg}
    return render("report.html", result=result, spec=spec, rerun=rerun, plots=plots)


def notebook_html(result: Result) -> str:
    return render("notebook.html", result=result, plot=forest_plot(result).svg)
