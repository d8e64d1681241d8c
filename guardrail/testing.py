"""A model that follows a script, for testing guarded code with no server and no weights."""

from collections.abc import Mapping, Sequence

from guardrail.errors import UsageError
from guardrail.model import Completion, Model, Request, Result
from guardrail.prompts import fingerprint

Script = Mapping[str, str | Sequence[str]]


class ScriptedModel(Model):
    """Replies by the longest key of `script` that the question holds, and otherwise with `default`.

    A string is an answer that the model is sure of. A list is one that it wavers on: the first is what it answers, and
    its samples go through them all.
    """

    name = "scripted"

    def __init__(self, script: Script, default: str = "I don't know.") -> None:
        self._replies = {key: [reply] if isinstance(reply, str) else list(reply) for key, reply in script.items()}
        if not all(self._replies.values()):
            raise UsageError("Each entry of the script needs at least one reply.")
        self._default = [default]
        self._identity = fingerprint([self._replies, default])

    @property
    def identity(self) -> str:
        return self._identity

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        return [Completion(self._reply(request)) for request in requests]

    async def acomplete(self, requests: Sequence[Request]) -> list[Result]:
        return self.complete(requests)

    def _reply(self, request: Request) -> str:
        # The latest turn that holds a key: a tool's result may come after the question.
        asked = (content for role, content in reversed(request.prompt) if role == "user")
        found = next(filter(None, ([key for key in self._replies if key in text] for text in asked)), None)
        replies = self._replies[max(found, key=len)] if found else self._default
        return replies[request.seed % len(replies) if request.temperature else 0]
