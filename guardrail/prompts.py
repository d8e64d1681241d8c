"""The built-in prompts: with the context, and closed-book."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import eq

from guardrail.errors import UsageError
from guardrail.exchange import Exchange, Message, Prompt

# Small models ignore a request for brevity unless they are shown it.
_EXAMPLES = (
    (
        "The Danube rises in the Black Forest and flows through ten countries into the Black Sea.",
        "Where does the Danube rise?",
        "the Black Forest",
    ),
    (
        "Marie Curie won the Nobel Prize in Physics in 1903, and the prize in Chemistry in 1911.",
        "When did Curie win the Nobel Prize in Chemistry?",
        "1911",
    ),
    (
        "Leaves look green because they hold chlorophyll, a pigment that absorbs red and blue light.",
        "What does chlorophyll absorb?",
        "red and blue light",
    ),
)
_BRIEFLY = "Reply with the answer only, in as few words as possible."


def with_context(question: str, contexts: Sequence[str], history: Prompt = ()) -> Prompt:
    shown = [(_ask([context], asked), answer) for context, asked, answer in _EXAMPLES]
    return _chat(f"Answer the question from the context. {_BRIEFLY}", shown, history, _ask(contexts, question))


def for_prose(question: str, contexts: Sequence[str], history: Prompt = ()) -> Prompt:
    """Asks for no particular length, so that any model's paragraph can follow it."""
    return _chat("Answer the question from the context.", [], history, _ask(contexts, question))


def closed_book(question: str, history: Prompt = ()) -> Prompt:
    shown = [(f"Question: {asked}", answer) for _, asked, answer in _EXAMPLES]
    instruction = f"Answer the question from memory, and guess if you must. {_BRIEFLY}"
    return _chat(instruction, shown, history, f"Question: {question}")


def without_examples(prompt: Prompt) -> Prompt:
    """A prompt less the built-in one's opening, whose facts are no one's context."""
    opening = with_context("", [])[:-1]
    return prompt[len(opening) :] if prompt[: len(opening)] == opening else prompt


def is_built_in(prompt: Prompt, question: str) -> bool:
    own, (before, after) = without_examples(prompt), _ask(["\0"], question).split("\0", 1)
    return 0 < len(own) < len(prompt) and own[-1].content.startswith(before) and own[-1].content.endswith(after)


def shared_opening(first: Sequence[object], second: Sequence[object]) -> int:
    """For how many characters, or tokens, two prompts are the same."""
    return sum(takewhile(bool, map(eq, first, second)))


def as_transcript(prompt: Prompt) -> str:
    """For a model that takes plain text, and no chat."""
    return "".join(f"{role}: {content}\n\n" for role, content in prompt) + "assistant:"


def built_in_exchange(
    question: str,
    contexts: str | Sequence[str],
    answer: str | None = None,
    history: Sequence[Message | Mapping[str, str]] = (),
    id: str | None = None,
) -> Exchange:
    if not isinstance(question, str) or not question.strip():
        raise UsageError("`question` must be a string that is not empty.")
    passages = [contexts] if isinstance(contexts, str) else contexts
    if not isinstance(passages, Sequence) or not all(isinstance(passage, str) for passage in passages):
        raise UsageError("`contexts` must be a string or a list of strings. For Documents, pass each page_content.")
    if not isinstance(answer, str | None):
        raise UsageError(f"`answer` must be a string or None, not {type(answer).__name__}.")
    try:
        turns = tuple(turn if isinstance(turn, Message) else Message(turn["role"], turn["content"]) for turn in history)
    except (KeyError, TypeError):
        raise UsageError("`history` must be a list of dicts, each with `role` and `content`.") from None
    question, kept = question.strip(), tuple(passage.strip() for passage in passages if passage.strip())
    prompt = with_context(question, kept, turns)
    return Exchange(
        question=question, contexts=kept, history=turns, prompt=prompt, answer=answer, id=id, template=BUILT_IN
    )


def _ask(contexts: Sequence[str], question: str) -> str:
    return "Context: " + "\n\n".join(contexts) + f"\n\nQuestion: {question}"


def _chat(instruction: str, shown: list[tuple[str, str]], history: Prompt, last: str) -> Prompt:
    examples = [turn for asked, answer in shown for turn in (Message("user", asked), Message("assistant", answer))]
    return (Message("system", instruction), *examples, *history, Message("user", last))


def fingerprint(template: Sequence[object]) -> str:
    return hashlib.sha256(json.dumps(template).encode()).hexdigest()[:16]


BUILT_IN = fingerprint(with_context("{}", ["{}"]))
"""The fingerprint by which a profile knows that it was fitted with this very prompt."""
