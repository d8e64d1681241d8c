"""The HTML report: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from guardrail.profile import Provenance
from guardrail.signals import needs_of, number, signal_names
from guardrail_calibration.metrics import prr
from guardrail_calibration.outcomes import Outcomes
from guardrail_calibration.readers import Source

_WORST_SHOWN = 15


def write_report(
    path: Source,
    title: str,
    summary: Sequence[str],
    outcomes: Outcomes,
    fitted_with: Provenance | None,
    threshold: float | None,
    max_error: float | None,
) -> None:
    import jinja2

    from guardrail_calibration.report import charts

    scored = outcomes.scored
    wrong = sorted((one for one in scored if not one.correct), key=lambda one: one.risk or 0.0)
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(template)
    html = page.render(
        title=title,
        summary=summary,
        outcomes=outcomes,
        fitted_with=fitted_with,
        curve=charts.risk_coverage_curve(outcomes, threshold, max_error) if scored else None,
        reliability=charts.reliability(scored) if scored else None,
        signals=_signals(scored),
        worst=wrong[:_WORST_SHOWN],
    )
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(html)


def _signals(scored: Outcomes) -> list[dict[str, Any]]:
    """Each signal alone, on the rows that have it, best first."""
    cost = scored.cost_of_1000
    sampling = f"samples: {(cost.input_tokens + cost.output_tokens) / 1000:,.0f} tokens a request, shared"
    table: list[dict[str, Any]] = []
    for name in ["risk", *signal_names()]:
        rows = Outcomes(one for one in scored if name == "risk" or name in one.signals)
        if len(set(rows.correct)) == 2:
            if name == "risk":
                table.append(
                    {"name": "all together", "prr": prr(rows.risks, rows.correct), "rows": len(rows), "cost": ""}
                )
                continue
            sign, needs = 1 if number(name).risky_when == "high" else -1, needs_of([name])
            price = sampling if "samples" in needs else "one reading by the local model" if needs else "free"
            score = prr([sign * one.signals[name] for one in rows], rows.correct)
            table.append({"name": name, "prr": score, "rows": len(rows), "cost": price})
    return table[:1] + sorted(table[1:], key=lambda row: -row["prr"])
