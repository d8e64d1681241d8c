"""Judging answers by a profile that is not, or not yet, a shipped one."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from guardrail import Profile
from guardrail.drivers import drive
from guardrail.model import Role
from guardrail.panel import Panel
from guardrail.policy import Finding, examine
from guardrail.rules import Rules
from guardrail.scope import Limits
from guardrail.shipped import restricted
from guardrail_calibration.observations import Observation
from guardrail_calibration.rows import Row
from guardrail_cli.terminal import progress

Shipped = Mapping[str, Profile]
"""By size, and as "generic" and "observer"."""


def named_for(panel: Panel, profile: Profile) -> Profile:
    names = {role: member.name if (member := panel.members.get(role)) else None for role in get_args(Role)}
    provenance = profile.fitted_with.model_copy(update={**names, "model_settings": panel.settings})
    return profile.model_copy(update={"fitted_with": provenance})


def findings(panel: Panel, profile: Profile, cases: Sequence[Row | Observation], **options: Any) -> list[Finding]:
    """By the guard's own policy, under `Rules` with these options."""
    rules = Rules(panel, named_for(panel, restricted(profile, panel.offers, has_probes=True)), **options)
    exchanges = (case.exchange if isinstance(case, Row) else case.evidence.exchange for case in cases)
    found = drive(panel, ((exchange, examine(exchange, rules)) for exchange in exchanges), Limits())
    return list(progress(found, "Judging", len(cases)))


def under(threshold_of: Profile, profile: Profile) -> Profile:
    """A profile that was never certified takes a shipped one's threshold, which decides where its checks stop."""
    return profile.model_copy(update={"threshold": threshold_of.threshold})


def risks(panel: Panel, profile: Profile, answers: Sequence[Observation], **options: Any) -> list[float | None]:
    return [finding.risk for finding in findings(panel, profile, answers, **options)]
