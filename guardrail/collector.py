"""How evidence is asked for, with no I/O."""

from collections.abc import Sequence
from dataclasses import replace

from guardrail import prompts
from guardrail.baselines import Baselines
from guardrail.errors import ModelError, PromptTooLongError
from guardrail.evidence import Asking, Evidence, Plan
from guardrail.exchange import Exchange, Form, Prompt
from guardrail.helpers import entailment_requests, halves, observer_request
from guardrail.model import Completion, Request, Result
from guardrail.text.claims import claims
from guardrail.text.markup import prose
from guardrail.text.silence import is_silent
from guardrail.text.terms import is_prose
from guardrail.usage import Usage

_SAMPLE_TOKENS = 32


def form_of(exchange: Exchange, answer: str) -> Form:
    if not is_prose(prose(answer), exchange.question):
        return "short"
    return "paragraph" if len(claims(answer)) > 1 else "sentence"


class Collector:
    """Gathers the evidence on one exchange, and asks for nothing twice."""

    def __init__(self, exchange: Exchange, baselines: Baselines | None = None) -> None:
        self._exchange, self._baselines = exchange, baselines or Baselines()
        self._results: dict[Request, Result] = {}
        self._writing: Request | None = None
        self._evidence: Evidence | None = None

    @property
    def usage(self) -> Usage:
        """The cost of everything but writing the answer."""
        return sum((result.usage for request, result in self._results.items() if request != self._writing), Usage())

    def answer(self, plan: Plan | None) -> Asking[str]:
        """The exchange's answer. One that has to be written is decoded together with the samples of `plan`."""
        if self._exchange.answer is not None:
            return self._exchange.answer
        self._writing = Request(self._exchange.prompt, layers=plan.layers if plan and not plan.observed else ())
        alongside = sampling(self._exchange.prompt, plan) if plan and "samples" in plan.needs else []
        yield from self._fetch([self._writing, *alongside])
        return self._completion(self._writing).text

    def evidence(self, answer: str, form: Form, plan: Plan) -> Asking[Evidence]:
        exchange, prompt = self._exchange, self._exchange.prompt
        evidence = self._evidence = self._evidence.afresh() if self._evidence else Evidence(exchange, answer)
        if form != "short":  # wordings vary without end, so the short answer is sampled in their place
            prompt = prompts.with_context(exchange.question, exchange.contexts, exchange.history)
        closed_book = prompts.closed_book(exchange.question, exchange.history)
        samples = sampling(prompt, plan) if "samples" in plan.needs else []
        baseline = sampling(closed_book, plan) if "baseline" in plan.needs else []
        reading = [self._reading(answer, plan)] if "reading" in plan.needs and not plan.observed else []
        entailments = entailment_requests(evidence) if "entailment" in plan.needs else []
        self._results = self._baselines.recall(baseline) | self._results
        yield from self._fetch([*reading, *samples, *baseline, *entailments])
        self._baselines.remember(baseline, self._results)
        evidence.samples, evidence.baseline = self._drawn(samples), self._drawn(baseline)
        evidence.readings, evidence.entailments = (list(map(self._completion, own)) for own in (reading, entailments))
        if 2 * (usable := sum(bool(sample.text) for sample in evidence.samples)) < len(samples):
            errors = (result for result in map(self._results.get, samples) if isinstance(result, ModelError))
            cause = next(errors, "the rest were empty or declined")
            raise ModelError(f"only {usable} of {len(samples)} samples gave an answer: {cause}")
        if "reading" in plan.needs and plan.observed:
            evidence.readings = yield from self._observed(answer, form, plan, exchange.contexts)
        return evidence

    def _reading(self, answer: str, plan: Plan) -> Request:
        if self._writing:
            return replace(self._writing, layers=plan.layers)
        return Request(self._exchange.prompt, text=answer.strip(), layers=plan.layers)

    def _observed(self, answer: str, form: Form, plan: Plan, contexts: Sequence[str]) -> Asking[list[Completion]]:
        """One reading, or one for each piece where the contexts do not fit. The observer holds one at a time."""
        request = observer_request(self._exchange, contexts, answer, form, plan.layers)
        yield from self._fetch([request])
        if not isinstance(self._results[request], PromptTooLongError) or not (pieces := halves(contexts)):
            return [self._completion(request)]
        readings = []
        for piece in pieces:
            readings += yield from self._observed(answer, form, plan, [piece])
        return readings

    def _fetch(self, requests: list[Request]) -> Asking[None]:
        if missing := [request for request in dict.fromkeys(requests) if request not in self._results]:
            self._results.update(zip(missing, (yield missing), strict=True))

    def _completion(self, request: Request) -> Completion:
        if isinstance(result := self._results[request], ModelError):
            raise result
        return result

    def _drawn(self, requests: list[Request]) -> list[Completion]:
        results = (self._results[request] for request in requests)
        drawn = [result if isinstance(result, Completion) else Completion("") for result in results]
        said = {text: prose(text) for text in {sample.text for sample in drawn}}
        said |= {text: "" for text, words in said.items() if is_silent(words)}
        return [replace(sample, text=said[sample.text]) for sample in drawn]


def sampling(prompt: Prompt, plan: Plan) -> list[Request]:
    return [Request(prompt, None, plan.temperature, seed, _SAMPLE_TOKENS) for seed in range(plan.samples)]
