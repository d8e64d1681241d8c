"""The models that a check can ask, behind one `Model`: the one that answers, an observer, and an NLI model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from guardrail.errors import UsageError
from guardrail.evidence import Need
from guardrail.model import Model, Request, Result, Role
from guardrail.scope import current_scope


class Panel(Model):
    def __init__(self, model: Model | None, observer: Model | None = None, nli: Model | None = None) -> None:
        if model is not None and (not isinstance(model, Model) or model.is_nli):
            raise UsageError(
                f"Guard takes an OpenAIModel or a LocalModel, not {type(model).__name__}. "
                "For a LangChain chat model, pass guardrail_langchain.as_model(llm)."
            )
        if observer is not None and not (isinstance(observer, Model) and observer.layers):
            raise UsageError('`observer` must be a local model: LocalModel("NAME"), or hf:NAME for the command.')
        if nli is not None and not (isinstance(nli, Model) and nli.is_nli):
            raise UsageError("`nli` must be a LocalNLI, from guardrail_transformers.")
        self.model, self.observer, self.nli = model, observer, nli
        given: dict[Role, Model | None] = {"model": model, "observer": observer, "nli": nli}
        self.members = {role: member for role, member in given.items() if member}
        reader = observer or model
        self.name = next((member.name for member in self.members.values()), "no model")
        self.layers, self.timeout = (reader.layers, reader.timeout) if reader else ((), None)

    @property
    def offers(self) -> frozenset[Need]:
        has: dict[Need, object] = {
            "samples": self.model,
            "baseline": self.model,
            "reading": self.layers,
            "entailment": self.nli,
        }
        return frozenset(need for need, giver in has.items() if giver)

    @property
    def settings(self) -> dict[str, str]:
        return {
            name if role == "model" else f"{role} {name}": value
            for role, member in self.members.items()
            for name, value in member.settings.items()
        }

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        results = {}
        for role, own in self._by_role(requests).items():
            with _memory_of(role):
                results[role] = self.members[role].complete(own)
        return _in_order(requests, results)

    async def acomplete(self, requests: Sequence[Request]) -> list[Result]:
        results = {}
        for role, own in self._by_role(requests).items():
            with _memory_of(role):
                results[role] = await self.members[role].acomplete(own)
        return _in_order(requests, results)

    def _by_role(self, requests: Sequence[Request]) -> dict[Role, list[Request]]:
        if not self.model and any(request.to == "model" for request in requests):
            raise UsageError("There is no answer to judge, and no model to write one. Give either.")
        return {role: own for role in self.members if (own := [one for one in requests if one.to == role])}


@contextmanager
def _memory_of(role: Role) -> Iterator[None]:
    """An observer never comes back to what it has read, and the pieces of a long context would fill the memory."""
    caches = current_scope().caches
    before = set(caches)
    yield
    for owner in caches.keys() - before if role == "observer" else ():
        del caches[owner]


def _in_order(requests: Sequence[Request], results: Mapping[Role, list[Result]]) -> list[Result]:
    remaining = {role: iter(own) for role, own in results.items()}
    return [next(remaining[request.to]) for request in requests]
