"""What a chain is made of, as far as that shows without running it."""

from collections.abc import Iterable, Iterator
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.runnables import Runnable, RunnableLambda, RunnableSerializable


def parts_of(chain: object) -> Iterator[Runnable[Any, Any]]:
    """The chain and each Runnable in it, the outer ones first."""
    seen: dict[int, object] = {}
    waiting = [chain]
    for part in waiting:
        if id(part) not in seen:
            seen[id(part)] = part
            if isinstance(part, Runnable):
                yield part
            waiting.extend(inner for inner in _inside(part) if isinstance(inner, Runnable | dict | list | tuple))


def _inside(part: Any) -> Iterable[object]:
    if isinstance(part, dict | list | tuple):
        return part.values() if isinstance(part, dict) else part
    if isinstance(part, RunnableLambda):
        return part.deps
    if isinstance(part, RunnableSerializable):
        return () if isinstance(part, BaseLanguageModel) else vars(part).values()
    if isinstance(getattr(part, "nodes", None), dict):  # a graph
        return [node.bound for node in part.nodes.values()]
    return [RunnableLambda(step) for name in ("func", "afunc") if callable(step := getattr(part, name, None))]
