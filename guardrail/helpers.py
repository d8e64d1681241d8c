"""What the two helpers are shown: the observer, and the NLI model."""

from collections.abc import Sequence
from itertools import accumulate

from guardrail import prompts
from guardrail.evidence import Evidence
from guardrail.exchange import Exchange, Form, Message
from guardrail.model import Request
from guardrail.text.markup import without_reasoning
from guardrail.text.terms import claim_stems

# In characters.
_HISTORY = 2_000
_OVERLAP = 400
_SMALLEST_PIECE = 200


def observer_request(
    exchange: Exchange, contexts: Sequence[str], answer: str, form: Form, layers: tuple[int, ...]
) -> Request:
    """The answer as if the observer gave it, under the prompt that its profile was fitted with and not the chain's."""
    lengths = accumulate(len(turn.content) for turn in reversed(exchange.history))
    recent = exchange.history[len(exchange.history) - sum(length <= _HISTORY for length in lengths) :]
    while recent and recent[0].role != "user":
        recent = recent[1:]
    prompt = (prompts.for_prose if form == "paragraph" else prompts.with_context)(exchange.question, contexts, recent)
    return Request(prompt, text=without_reasoning(answer).strip(), layers=layers, to="observer")


def halves(contexts: Sequence[str]) -> list[str]:
    """They overlap, so that a sentence at the cut is whole in one. There are none of a text that is small already."""
    text = "\n\n".join(contexts)
    middle, reach = len(text) // 2, min(_OVERLAP, len(text) // 8)
    return [text[: middle + reach], text[middle - reach :]] if middle > _SMALLEST_PIECE else []


def entailment_requests(evidence: Evidence) -> list[Request]:
    """Each claim, against the sentences of the context that have most of its words."""
    sources = evidence.sources
    requests = []
    for claim in evidence.claims:
        found = sorted(sources.supporting(set(claim_stems(claim.text)))) or [0]
        premise = " ".join(sources.sentences[at] for at in found)
        requests.append(Request((Message("premise", premise),), text=claim.text, to="nli"))
    return requests
