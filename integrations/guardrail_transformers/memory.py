"""What a local model keeps for as long as one request, or one batch of them, needs it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from transformers import PreTrainedModel

from guardrail.exchange import Prompt
from guardrail.model import Request, Result
from guardrail.scope import current_scope
from guardrail_transformers.tree import TokenTree

_SHARED_CHARACTERS = 24_000


@dataclass(eq=False)
class Order:
    """One caller's requests. Whichever caller gets the model next serves all that wait on the same memory."""

    requests: Sequence[Request]
    results: list[Result] | None = None


@dataclass
class Memory:
    tree: TokenTree
    prompts: dict[Prompt, list[int]] = field(default_factory=dict)
    written: dict[tuple[Prompt, str], list[int]] = field(default_factory=dict)
    """The tokens behind each reply: encoding its text again can give others."""
    waiting: list[Order] = field(default_factory=list)
    characters: int = 0


def memory_of(network: PreTrainedModel, requests: Sequence[Request]) -> Memory:
    """The current request's. In a batch it is that of the requests before, while their prompts leave room."""
    scope = current_scope()
    if network not in scope.caches:
        shared = {} if scope.batch_caches is None else scope.batch_caches
        if network not in shared or shared[network].characters > _SHARED_CHARACTERS:
            shared[network] = Memory(TokenTree(network))
        scope.caches[network] = shared[network]
        shared[network].characters += max((len(str(request.prompt)) for request in requests), default=0)
    memory: Memory = scope.caches[network]
    return memory
