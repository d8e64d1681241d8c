"""Does the answer state a number or a name that the model was never given? Needs no model."""

from collections.abc import Iterable
from functools import reduce

from guardrail.evidence import Evidence
from guardrail.prompts import without_examples
from guardrail.signals import Number, Probes, Signal
from guardrail.text.figures import figures, unmatched
from guardrail.text.terms import absent, names


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    numbers, named = figures(evidence.answer, spelled=False), names(evidence.answer)
    for source in _sources(evidence):
        if not numbers and not named:
            break
        numbers = numbers and unmatched(numbers, figures(source, spelled=any(digits < 100 for digits, _ in numbers)))
        named = named and absent(named, source)
    return {"invented_numbers": len(numbers), "invented_names": len(named)}


def _sources(evidence: Evidence) -> Iterable[str]:
    exchange, texts = evidence.exchange, [sample.text for sample in evidence.samples]
    yield from (exchange.question, *exchange.contexts)
    for _, content in without_examples(exchange.prompt):
        yield reduce(lambda rest, context: rest.replace(context, "\n"), exchange.contexts, content)
    # What most samples work out, such as a sum, is for the other signals to judge.
    yield from {text for text in texts if 2 * texts.count(text) > len(texts)}


SIGNAL = Signal(
    needs=set(),
    numbers={
        "invented_numbers": Number("high", "the answer has a number that is not in the context", floor=0.8),
        "invented_names": Number("high", "the answer has a name that is not in the context", floor=0.6),
    },
    measure=_measure,
)
