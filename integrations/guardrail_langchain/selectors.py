"""Where a user says that the question, the context or the answer is, for a chain whose shape does not tell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from guardrail.errors import UsageError

Selector = str | Callable[[Any, Any], Any]
"""A key, or a function of the chain's input and output."""


@dataclass(frozen=True)
class Selectors:
    question_from: Selector | None = None
    context_from: Selector | None = None
    answer_from: Selector | None = None

    def __post_init__(self) -> None:
        for option, selector in vars(self).items():
            if not (selector is None or isinstance(selector, str) or callable(selector)):
                raise UsageError(f"`{option}` must be a key, or a function of the chain's input and output.")

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Selectors":
        return cls(**{name: options.pop(name, None) for name in cls.__dataclass_fields__})


def select(selector: Selector, input: Any, output: Any, *places: Any) -> Any:
    """A key is looked up in `places`, in order. None if it is in none."""
    if callable(selector):
        return selector(input, output)
    return next((place[selector] for place in places if isinstance(place, dict) and selector in place), None)
