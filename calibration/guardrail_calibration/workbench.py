"""The models that one process works with, and each job that it does on a batch of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, get_args

from guardrail import Guard, Profile, UsageError, Verdict
from guardrail.drivers import drive
from guardrail.evidence import Plan
from guardrail.exchange import Form
from guardrail.model import Model, Role
from guardrail.panel import Panel
from guardrail.policy import Finding, examine
from guardrail.rules import Rules
from guardrail.scope import Limits, request_scope
from guardrail_calibration.judge import ask_judge
from guardrail_calibration.labels import is_correct, needs_grading
from guardrail_calibration.models import load_model, load_nli
from guardrail_calibration.observations import Observation, observe
from guardrail_calibration.rows import Row
from guardrail_calibration.store import Folder, Store, StoredModel

if TYPE_CHECKING:
    from guardrail_calibration.chains import UserChain

NO_MODEL = "none"


@dataclass(frozen=True)
class Setup:
    """Each model or chain is an object, or its name as the command takes it."""

    model: Any = None
    chain: Any = None
    input_key: str | None = None
    judge: Any = None
    store: Folder = None
    observer: Any = None
    nli: Any = None


class Workbench:
    def __init__(self, setup: Setup) -> None:
        self._store, self.chain = Store(setup.store), _load_chain(setup)
        own, loaded = self.chain.panel if self.chain else Panel(None), _load_model(setup, self.chain)
        if loaded is None and setup.model != NO_MODEL and not (setup.observer or own.observer):
            raise UsageError("Name the model with --model. For a chain, that is the one it calls, such as app:llm.")
        observer = own.observer if setup.observer is None else load_model(setup.observer)
        given = Panel(loaded, observer, own.nli if setup.nli is None else load_nli(setup.nli))
        self.stored = {role: StoredModel(member, setup.store) for role, member in given.members.items()}
        self.panel = Panel(*map(self.stored.get, get_args(Role)))
        self.judge = None if setup.judge is None else StoredModel(load_model(setup.judge), setup.store)
        self._limits = Limits(self.panel.timeout)
        self._guard: Guard | None = None

    def answer(self, rows: Sequence[Row]) -> list[Row]:
        assert self.chain
        return self.chain.answer(rows, self._store, self.panel.model.identity if self.panel.model else "")

    def observe(self, rows: Sequence[Row], plans: dict[Form, Plan]) -> list[Observation | None]:
        seen = list(drive(self.panel, ((row.exchange, observe(row, plans)) for row in rows), self._limits))
        labels = iter(self.label([(row, one.evidence.answer) for row, one in zip(rows, seen, strict=True) if one]))
        return [one and replace(one, correct=next(labels)) for one in seen]

    def examine(self, rows: Sequence[Row], profile: Profile) -> list[Finding]:
        """Through every stage, so that each risk holds under whichever threshold is then chosen."""
        rules = Rules(self.panel, profile, stops_early=False)
        return list(drive(self.panel, ((row.exchange, examine(row.exchange, rules)) for row in rows), self._limits))

    def score(self, rows: Sequence[Row], profile: Profile | None) -> list[Verdict]:
        if not self._guard:  # one for all batches, so that it warns once
            self._guard = Guard(self.panel.model, observer=self.panel.observer, nli=self.panel.nli, profile=profile)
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


def _load_model(setup: Setup, chain: "UserChain | None") -> Model | None:
    if setup.model == NO_MODEL:
        return None
    own = load_model(chain.llm) if chain and chain.llm is not None else None
    model = own if setup.model is None else load_model(setup.model)
    # The chain's own is the one that guard() will be given, with its settings.
    return own if own and model and isinstance(setup.model, str) and own.name == model.name else model
