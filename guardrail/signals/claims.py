"""Does the answer state a number or a name that the model was never given, or alter a sentence? Needs no model."""

from collections.abc import Iterable

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal, Values
from guardrail.text.alterations import is_altered, plain_stems
from guardrail.text.figures import Figure, figures, unmatched
from guardrail.text.sources import Sources
from guardrail.text.terms import absent, names


def _measure(evidence: Evidence, probes: Probes) -> Values:
    numbers, named = figures(evidence.answer, spelled=False), names(evidence.answer)
    not_given, named = _lacking(numbers, named, [*evidence.exchange.contexts, evidence.rest_of_prompt])
    # What most samples work out, such as a sum, is for the other signals to judge.
    texts = [sample.text for sample in evidence.samples]
    numbers, named = _lacking(not_given, named, {text for text in texts if 2 * texts.count(text) > len(texts)})
    altered = [
        is_altered(claim.text, _closest(claim.text, evidence.sources))
        and not figures(claim.text, spelled=False) & (not_given - numbers)
        for claim in evidence.claims
    ]
    return {
        "invented_numbers": len(numbers),
        "invented_names": len(named),
        "altered_sentences": sum(altered),
        "altered": altered,
        "new_number": [bool(numbers and numbers & figures(claim.text, spelled=False)) for claim in evidence.claims],
        "new_name": [bool(named and named & names(claim.text)) for claim in evidence.claims],
    }


def _closest(claim: str, sources: Sources) -> list[str]:
    return [sources.sentences[at] for at in sources.closest(plain_stems(claim))]


def _lacking(numbers: set[Figure], named: set[str], sources: Iterable[str]) -> tuple[set[Figure], set[str]]:
    for source in sources:
        numbers = numbers and unmatched(numbers, figures(source, spelled=any(digits < 100 for digits, _ in numbers)))
        named = named and absent(named, source)
    return numbers, named


SIGNAL = Signal(
    needs=set(),
    numbers={
        "invented_numbers": Number("high", "the answer has a number that is not in the context", floor=0.8),
        "invented_names": Number("high", "the answer has a name that is not in the context", floor=0.6),
        "altered_sentences": Number("high", "the answer copies a sentence with its meaning changed", floor=0.8),
        "new_number": Number("high", floor=0.8, by_sentence=True),
        "new_name": Number("high", floor=0.6, by_sentence=True),
        "altered": Number("high", floor=0.8, by_sentence=True),
    },
    measure=_measure,
)
