"""Does the context have each sentence's words, and have them together? Needs no model."""

import math

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal, Values
from guardrail.text.figures import figures, unmatched
from guardrail.text.sources import Sources
from guardrail.text.terms import claim_stems, stems
from guardrail.text.words import is_unspaced

_ROOT = 5  # letters: words that open alike count as one
_WORD = 6  # letters: a longer word counts for more, since it is rarely just another wording


def _measure(evidence: Evidence, probes: Probes) -> Values:
    position = {"position": [math.log1p(at) for at in range(len(evidence.claims))]}
    if evidence.is_translated:
        return position
    sources, question = evidence.sources, evidence.exchange.question
    roots = {stem[:_ROOT] for stem in (*sources.places, *stems(evidence.rest_of_prompt))}
    texts = [claim.text for claim in evidence.claims]
    return position | {
        "unseen_words": [math.log1p(_unseen_words(text, roots)) for text in texts],
        "copied": [_copied(text, sources) for text in texts],
        "stray_number": [_has_stray_number(text, sources, question) for text in texts],
    }


def _unseen_words(text: str, roots: set[str]) -> float:
    """Where no spaces mark words, a pair of characters is unseen only if one of them is."""
    return math.fsum(
        0.5 * (not roots.issuperset(stem)) if is_unspaced(stem) else len(stem) / _WORD * (stem[:_ROOT] not in roots)
        for stem in set(claim_stems(text))
    )


def _copied(text: str, sources: Sources) -> float:
    own = stems(text)
    triples = list(zip(own, own[1:], own[2:], strict=False))
    return sum(triple in sources.triples for triple in triples) / (len(triples) + 1)


def _has_stray_number(text: str, sources: Sources, question: str) -> bool:
    """One that the sentences with its other words lack."""
    if not (numbers := figures(text, spelled=False)):
        return False
    support = (sources.sentences[at] for at in sources.supporting(set(claim_stems(text))))
    return bool(unmatched(numbers, figures(" ; ".join([question, *support]))))


SIGNAL = Signal(
    needs=set(),
    numbers={
        "unseen_words": Number("high", by_sentence=True),
        "copied": Number("low", by_sentence=True),
        "stray_number": Number("high", by_sentence=True),
        "position": Number("high", by_sentence=True),
        # The sentences' risks together: see guardrail.assessment.
        "unsupported": Number("high", "the context does not support all of the answer"),
    },
    measure=_measure,
)
