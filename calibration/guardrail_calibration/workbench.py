"""The models that one process works with, and each job that it does on a batch of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from guardrail import Guard, Profile, UsageError, Verdict
from guardrail.drivers import drive
from guardrail.evidence import Plan
from guardrail.exchange import Form
from guardrail.policy import Finding, examine
from guardrail.rules import Rules
from guardrail.scope import Limits, request_scope
from guardrail_calibration.judge import ask_judge
from guardrail_calibration.labels import is_correct, needs_grading
from guardrail_calibration.models import load_model
from guardrail_calibration.observations import Observation, observe
from guardrail_calibration.rows import Row
from guardrail_calibration.store import Folder, Store, StoredModel

if TYPE_CHECKING:
    from guardrail_calibration.chains import UserChain


@dataclass(frozen=True)
class Setup:
    """Each model or chain is an object, or its name as the command takes it."""

    model: Any = None
    chain: Any = None
    input_key: str | None = None
    judge: Any = None
    store: Folder = None


class Workbench:
    def __init__(self, setup: Setup) -> None:
        self._store, self.chain = Store(setup.store), _load_chain(setup)
        own = self.chain.llm if self.chain else None
        if setup.model is None and own is None:
            raise UsageError("Name the model with --model. For a chain, that is the one it calls, such as app:llm.")
        model = load_model(own if setup.model is None else setup.model)
        if own is not None and isinstance(setup.model, str) and (chains := load_model(own)).name == model.name:
            model = chains  # the one that guard() will be given, with its settings
        self.model = StoredModel(model, setup.store)
        self.judge = None if setup.judge is None else StoredModel(load_model(setup.judge), setup.store)
        self._limits = Limits(model.timeout)
        self._guard: Guard | None = None

    def answer(self, rows: Sequence[Row]) -> list[Row]:
        assert self.chain
        return self.chain.answer(rows, self._store, self.model.identity)

    def observe(self, rows: Sequence[Row], plans: dict[Form, Plan]) -> list[Observation | None]:
        seen = list(drive(self.model, ((row.exchange, observe(row, plans)) for row in rows), self._limits))
        labels = iter(self.label([(row, one.evidence.answer) for row, one in zip(rows, seen, strict=True) if one]))
        return [one and replace(one, correct=next(labels)) for one in seen]

    def examine(self, rows: Sequence[Row], profile: Profile) -> list[Finding]:
        rules = Rules(self.model, profile)
        return list(drive(self.model, ((row.exchange, examine(row.exchange, rules)) for row in rows), self._limits))

    def score(self, rows: Sequence[Row], profile: Profile | None) -> list[Verdict]:
        self._guard = self._guard or Guard(self.model, profile=profile)  # one, so that it warns once
        return list(self._guard.judge(row.exchange for row in rows))

    def label(self, cases: Sequence[tuple[Row, str]]) -> list[bool]:
        rulings: dict[int, bool] = {}
        if self.judge and (graded := {index: case for index, case in enumerate(cases) if needs_grading(*case)}):
            with request_scope(self._limits.of_batch(len(cases))):
                rulings = dict(zip(graded, ask_judge(self.judge, list(graded.values())), strict=True))
        return [rulings[index] if index in rulings else is_correct(*case) for index, case in enumerate(cases)]


def _load_chain(setup: Setup) -> "UserChain | None":
    if setup.chain is None:
        return None
    from guardrail_calibration.chains import UserChain  # only now: LangChain is slow to import

    return UserChain(setup.chain, setup.input_key)
