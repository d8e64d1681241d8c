"""A callback that notes what one run of a chain retrieved, asked and was told."""

from copy import copy
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from guardrail.exchange import Prompt
from guardrail_langchain.messages import reply_text, to_prompt

_CONTEXT_KEYS = ("context", "contexts", "documents", "docs")


@dataclass
class ModelCall:
    prompt: Prompt
    variables: dict[str, Any]
    """What the latest prompt template was filled with."""
    model: str | None
    temperature: float | None
    text: str = ""

    @property
    def context_variable(self) -> Any:
        return next((self.variables[key] for key in _CONTEXT_KEYS if key in self.variables), None)


class Recorder(BaseCallbackHandler):
    run_inline = True  # keeps the events in order under async

    def __init__(self) -> None:
        self.retrieved = False
        self.documents: list[Document] = []
        self.calls: list[ModelCall] = []
        """Those that succeeded, in the order in which they ended."""
        self._early_inputs: list[dict[Any, Any]] = []
        self._variables: dict[str, Any] = {}
        self._started: dict[UUID, ModelCall] = {}

    def on_retriever_end(self, documents: Any, **_: Any) -> None:
        self.retrieved = True
        self._note_documents(list(documents))

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_type: str | None = None, **_: Any) -> None:
        if not self.calls:
            fields = inputs.items() if isinstance(inputs, dict) else ()
            self._early_inputs.append({key: copy(v) if isinstance(v, list | dict) else v for key, v in fields})
        if isinstance(inputs, dict):
            if run_type == "prompt":
                self._variables = dict(inputs)
            for value in inputs.values():
                self._note_documents(value)

    def on_chain_end(self, outputs: Any, **_: Any) -> None:
        self._note_documents(outputs)  # a plain function fires no retriever event

    def on_chat_model_start(
        self,
        serialized: Any,
        messages: list[list[BaseMessage]],
        *,
        run_id: UUID,
        metadata: dict[str, Any] | None = None,
        **_: Any,
    ) -> None:
        model, temperature = ((metadata or {}).get(name) for name in ("ls_model_name", "ls_temperature"))
        self._started[run_id] = ModelCall(to_prompt(messages[0]), self._variables, model, temperature)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        call, generation = self._started.pop(run_id, None), response.generations[0][0]
        if call and isinstance(generation, ChatGeneration):
            call.text = reply_text(generation.message)
            self.calls.append(call)

    def predates_answer(self, key: object, value: Any) -> bool:
        """Whether a dict had this entry before any model replied. If none was seen to, only the input is known to."""
        earlier = (inputs[key] for inputs in self._early_inputs[: None if self.calls else 1] if key in inputs)
        return any(old is value or (isinstance(old, list | dict) and old == value) for old in earlier)

    def _note_documents(self, value: Any) -> None:
        if isinstance(value, list | tuple):
            self.documents += [item.model_copy() for item in value if isinstance(item, Document)]
