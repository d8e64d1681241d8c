"""`calibrate`: collect evidence, label the answers, fit the scorer, and certify a threshold."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple
from os import PathLike
from typing import Any

from guardrail import Profile, UsageError, prompts
from guardrail.drivers import drive
from guardrail.model import Model
from guardrail.policy import examine
from guardrail.profile import Provenance
from guardrail.rules import Rules
from guardrail.scope import Limits
from guardrail_calibration.certification import certify
from guardrail_calibration.labels import is_correct, name_labeller
from guardrail_calibration.observations import observe
from guardrail_calibration.readers import read_rows
from guardrail_calibration.rows import Row, common_origin, split
from guardrail_calibration.scorers import TEMPERATURE, ScorerFitter
from guardrail_calibration.store import StoredModel
from guardrail_calibration.thresholds import check_target

_FIT_ROWS = 256

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Wraps the rows of a phase as they finish, given its name and their number."""


def calibrate(
    data: str | PathLike[str] | Sequence[Row],
    model: Model,
    *,
    max_error: float = 0.1,
    confidence: float = 0.9,
    signals: Sequence[str] | None = None,
    fit_rows: int | None = None,
    limit: int | None = None,
    store: str | PathLike[str] | None = None,
    progress: Progress = lambda rows, phase, total: rows,
) -> Profile:
    """A profile under which, with probability `confidence`, at most `max_error` of passed answers are wrong.

    Args:
        data: A file of SQuAD or plain rows, or rows from `read_rows`.
        signals: By default all that the model can give, but for the no-context baseline.
        fit_rows: The rows that fit the scorer; 0 keeps the shipped one. By default 256 if as many remain to certify.
        limit: The most rows to run, those that fit included.
        store: The folder of the evidence store. By default, the user's cache.

    Raises:
        NotCertifiedError: No threshold holds. Trying another target calls no model.
    """
    check_target(max_error, confidence)
    rows = read_rows(data) if isinstance(data, str | PathLike) else data
    labeller = name_labeller(rows)
    fitting, rest = _divide(rows, fit_rows, limit, must_fit=signals is not None)
    model = StoredModel(model, store)

    origin = common_origin(rows)
    fitter, limits = ScorerFitter(model, signals), Limits(model.timeout)
    observed = drive(model, ((row.exchange, observe(row, fitter.plans)) for row in fitting), limits)
    observations = [seen for seen in progress(observed, "Fitting", len(fitting)) if seen] if fitting else []
    scorers = fitter.fit(observations, must_fit=bool(fit_rows))
    fit_groups = scorers.fit_groups | {row.group for row in fitting}
    certifying = [row for row in rest if row.group not in fit_groups][: limit and limit - len(fitting)]
    provenance = Provenance(
        model=model.name,
        model_settings=model.settings,
        template=origin.template or prompts.BUILT_IN,
        temperature=TEMPERATURE,
        answer_temperature=origin.temperature,
        given_answers=any(row.response is not None for row in certifying),
        labeller=labeller,
        data=hashlib.sha256(ascii([astuple(row) for row in (*fitting, *certifying)]).encode()).hexdigest()[:16],
        fit_groups=sorted(fit_groups),
    )
    draft = Profile(fitted_with=provenance, threshold=0.0, stages=scorers.stages, probes=scorers.probes)

    # The risks come from the policy that the guard runs, so what is certified is what is served.
    rules = Rules(model, draft)
    examined = drive(model, ((row.exchange, examine(row.exchange, rules)) for row in certifying), limits)
    findings = list(progress(examined, "Certifying", len(certifying)))
    quirks = Counter(finding.quirks for finding in findings if finding.quirks is not None).most_common(1)
    provenance = provenance.model_copy(update={"quirks": sorted(quirks[0][0]) if quirks else []})
    correct = [is_correct(row, finding.response) for row, finding in zip(certifying, findings, strict=True)]
    guarantee = certify([finding.risk for finding in findings], correct, max_error, confidence)
    return draft.model_copy(
        update={"fitted_with": provenance, "threshold": guarantee.threshold, "guarantee": guarantee}
    )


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
