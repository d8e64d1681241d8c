"""The report's charts, as SVG. They hold numbers only, and none of the user's text."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from guardrail_calibration.metrics import as_arrays, risk_coverage
from guardrail_calibration.outcomes import Outcomes

_BLUE, _RED, _GREY = "#1f5fa8", "#b3372f", "#777777"


def risk_coverage_curve(outcomes: Outcomes, threshold: float | None, max_error: float | None) -> str:
    _, passed, wrong = risk_coverage(outcomes.risks, outcomes.correct)
    axes = _axes("Questions answered", "Wrong among those")
    axes.plot(
        passed / len(outcomes),
        wrong / passed,
        color=_BLUE,
        marker="." if len(passed) < 30 else "",
        label="Each threshold",
    )
    if max_error:
        axes.axhline(max_error, color=_RED, linestyle="--", linewidth=1, label="Target")
    if outcomes.passed:
        point = outcomes.passed / len(outcomes), outcomes.wrong_passed / outcomes.passed
        axes.plot(
            *point,
            "o",
            color="black",
            clip_on=False,
            label="In use" if threshold is None else f"Threshold {threshold:.2f}",
        )
    axes.set(xlim=(0, 1), ylim=(0, None))
    return _svg(axes)


def reliability(scored: Outcomes) -> str:
    risks, right = as_arrays(scored.risks, scored.correct)
    edges = np.unique(np.quantile(risks, np.linspace(0, 1, min(10, len(risks) // 20 + 1) + 1)))[1:-1]
    bins = np.unique(np.searchsorted(edges, risks), return_inverse=True)[1]
    estimated, observed = (np.bincount(bins, values) / np.bincount(bins) for values in (risks, ~right))
    top = min(1.0, 1.1 * max(estimated.max(), observed.max(), 0.1))
    axes = _axes("Estimated risk", "Wrong in fact")
    axes.plot([0, top], [0, top], color=_GREY, linestyle="--", linewidth=1, label="A perfect estimate")
    axes.plot(estimated, observed, "o-", color=_BLUE, clip_on=False, label="Answers of like risk")
    axes.set(xlim=(0, top), ylim=(0, top))
    return _svg(axes)


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(4.8, 3.4), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    return axes


def _svg(axes: Axes) -> str:
    axes.legend(frameon=False)
    figure, text = axes.get_figure(root=True), io.StringIO()
    assert figure
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return text.getvalue()[text.getvalue().index("<svg") :]
