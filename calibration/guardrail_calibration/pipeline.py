"""`calibrate`: answer the rows, label the answers, fit the scorer, and certify a threshold."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from guardrail import Profile, UsageError, prompts
from guardrail.policy import Finding
from guardrail.profile import Guarantee, Provenance
from guardrail_calibration import degrading
from guardrail_calibration.certification import best_threshold, certify
from guardrail_calibration.labels import labelled_rows, name_labeller
from guardrail_calibration.outcomes import Outcome, Outcomes
from guardrail_calibration.readers import Source
from guardrail_calibration.report import write_report
from guardrail_calibration.rows import Row, common_origin, question_digest, split
from guardrail_calibration.runner import Runner, Watcher
from guardrail_calibration.scorers import TEMPERATURE, ScorerFitter, Scorers
from guardrail_calibration.store import Folder
from guardrail_calibration.thresholds import check_target
from guardrail_calibration.workbench import Setup, Workbench

_FIT_ROWS = 256


def calibrate(
    data: Source | Sequence[Row],
    model: Any = None,
    *,
    max_error: float = 0.1,
    confidence: float = 0.9,
    observer: Any = None,
    nli: Any = None,
    chain: Any = None,
    input_key: str | None = None,
    judge: Any = None,
    columns: Mapping[str, str] | None = None,
    degrade: float = 0.0,
    signals: Sequence[str] | None = None,
    fit_rows: int | None = None,
    limit: int | None = None,
    allow_uncertified: bool = False,
    report: Source | None = None,
    store: Folder = None,
    ray: str | None = None,
    watcher: Watcher | None = None,
) -> Profile:
    """A profile under which, with probability `confidence`, at most `max_error` of passed answers are wrong.

    Args:
        data: A file, the name of a public data set, or rows from `read_rows`.
        model, judge: A `Model`, a LangChain model, or a name as the command takes it.
        observer, nli: As `Guard` takes them, or by name. With an observer, `model` only writes missing answers.
        chain: Answers the questions in the place of the built-in prompt. `model` is by default the one that it calls.
        input_key: The key under which the chain takes its question, where its schema does not say.
        columns: For a field of a plain row, the column that holds it.
        degrade: The share of rows that get a truncated, irrelevant or missing context.
        signals: By default the shipped profile's, less the samples where those add nothing to a reading.
        fit_rows: The rows that adjust the shipped scorer; 0 keeps it. By default 256 if as many remain to certify.
        limit: The most rows to run, those that fit included.
        allow_uncertified: Where no threshold holds, return the best one in a profile with no guarantee.
        report: Where to write an HTML report. It is written whether or not a threshold holds.
        store: The folder of the evidence store. By default, the user's cache.
        ray: The address of a Ray cluster, or "local".

    Raises:
        NotCertifiedError: No threshold holds. Trying another target calls no model.
    """
    check_target(max_error, confidence)
    if not 0 <= degrade < 1:
        raise UsageError(f"`degrade` must be a share from 0 to below 1, such as 0.2, not {degrade}.")
    setup = Setup(model, chain, input_key, judge, store, observer, nli)
    rows = labelled_rows(data, columns, has_chain=chain is not None, has_judge=judge is not None)
    fitting, certifying = _divide(rows, fit_rows, limit, must_fit=signals is not None)
    runner = Runner(setup, ray, watcher)
    fitter = ScorerFitter(runner.bench.panel, signals)
    if not fitting:
        seen = fitter.shipped().fit_groups
        certifying = [row for row in certifying if row.group not in seen]
    certifying = certifying[: limit and limit - len(fitting)]
    questions = sorted({question_digest(row) for row in (*fitting, *certifying)})
    runner.note_rows(rows, len(fitting) + len(certifying))

    answered = runner.answered([*fitting, *certifying])
    fitting, certifying = (
        degrading.degrade(part, degrade) for part in (answered[: len(fitting)], answered[len(fitting) :])
    )
    common_origin(answered)  # refuses mixed prompts before any sample is paid for
    runner.note_calls([*fitting, *certifying], fitter.plans, len(answered))
    observed = runner.map("Fitting", Workbench.observe, fitting, len(fitting), fitter.plans)
    scorers = fitter.fit([seen for seen in observed if seen], must_fit=bool(fit_rows))
    if not scorers.is_fitted:  # so the rows that were set aside for it can certify too
        fitting, certifying = [], [*split(fitting, 0)[1], *certifying]
    scorers.fit_groups.update(row.group for row in fitting)
    certifying = [row for row in certifying if row.group not in scorers.fit_groups]
    if not certifying:
        raise UsageError("No row is left to certify on: all are in groups that the scorer was fitted with.")

    # The risks come from the policy that the guard runs, so what is certified is what is served.
    draft = _draft(runner.bench, scorers, fitting, certifying, questions, degrade)
    findings = list(runner.map("Certifying", Workbench.examine, certifying, len(certifying), draft))
    labels = runner.label([(row, finding.response) for row, finding in zip(certifying, findings, strict=True)])
    outcomes = Outcomes(map(Outcome.of, certifying, findings, labels))
    result = certify(outcomes, max_error, confidence)
    guarantee = result if isinstance(result, Guarantee) else None
    threshold = guarantee.threshold if guarantee else best_threshold(outcomes, max_error)
    served = outcomes.at(threshold or 0.0)
    if guarantee:
        summary = [
            f"The guard {guarantee}.",
            f"Certified on {guarantee.rows:,} independent rows, by {draft.fitted_with.labeller}.",
        ]
    else:
        summary = [str(result), f"With the best threshold, which is not certified, on these rows the guard {served}."]
    summary.append(served.describe_cost())
    if report:
        write_report(report, "Calibration", summary, served, draft.fitted_with, threshold, max_error)
    if isinstance(result, Exception) and not (allow_uncertified and threshold is not None):
        raise result
    runner.watcher.conclude("\n".join(summary))
    return _finished(draft, findings, threshold, guarantee)


def _divide(
    rows: Sequence[Row], fit_rows: int | None, limit: int | None, must_fit: bool
) -> tuple[list[Row], list[Row]]:
    if (fit_rows or 0) < 0 or (limit is not None and limit < 1):
        raise UsageError("`fit_rows` cannot be negative, and `limit` must be at least 1.")
    wanted = _FIT_ROWS if fit_rows is None else fit_rows
    fitting, rest = split(rows, min(wanted, limit // 2) if limit else wanted)
    if must_fit and not fitting:
        raise UsageError("Choosing `signals` means fitting their weights, and no rows are set aside for that.")
    too_few = min(len(fitting), len(rest)) < _FIT_ROWS
    return split(rows, 0) if too_few and fit_rows is None and not must_fit else (fitting, rest)


def _draft(
    bench: Workbench, scorers: Scorers, fitting: list[Row], certifying: list[Row], questions: list[str], degraded: float
) -> Profile:
    rows = [*fitting, *certifying]
    origin = common_origin(rows)
    contents = [(row.question, row.contexts, row.history, row.references, row.response, row.correct) for row in rows]
    names = {role: member.name for role, member in bench.stored.items()}
    provenance = Provenance(
        model=names.get("model"),
        observer=names.get("observer"),
        nli=names.get("nli"),
        model_settings=bench.panel.settings,
        writer=origin.writer,
        template=origin.template or prompts.BUILT_IN,
        temperature=TEMPERATURE,
        answer_temperature=origin.temperature,
        answer_settings=origin.settings,
        given_answers=any(row.response is not None for row in certifying),
        labeller=name_labeller(rows, bench.judge.name if bench.judge else None),
        degraded=degraded,
        data=hashlib.sha256(ascii(contents).encode()).hexdigest()[:16],
        fit_groups=sorted(scorers.fit_groups),
        questions=questions,
    )
    return Profile(fitted_with=provenance, threshold=0.0, stages=scorers.stages, probes=scorers.probes)


def _finished(draft: Profile, findings: list[Finding], threshold: float | None, guarantee: Guarantee | None) -> Profile:
    quirks = Counter(finding.quirks for finding in findings if finding.quirks is not None).most_common(1)
    provenance = draft.fitted_with.model_copy(update={"quirks": sorted(quirks[0][0]) if quirks else []})
    return draft.model_copy(update={"fitted_with": provenance, "threshold": threshold, "guarantee": guarantee})
