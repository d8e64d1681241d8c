"""A callback that notes what one run of a chain retrieved, asked and was told."""

import json
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from pydantic import BaseModel

from guardrail.exchange import Prompt
from guardrail_langchain.messages import reply_text, to_prompt, without_echo

_SETTINGS = (
    "max_tokens",
    "max_completion_tokens",
    "stop",
    "top_p",
    "frequency_penalty",
    "presence_penalty",
    "reasoning_effort",
)


def answer_settings(parameters: dict[str, Any]) -> dict[str, str]:
    """Those of a model's parameters that change its answers, the temperature aside."""
    return {name: str(parameters[name]) for name in _SETTINGS if parameters.get(name)}


@dataclass
class ModelCall:
    messages: list[BaseMessage]
    variables: dict[str, Any]
    """The latest value under each key that a step was given, be it a template's variable or a graph's state."""
    template: dict[str, Any] | None
    """The prompt template that ran just before, serialised."""
    model: str | None
    temperature: float | None
    settings: dict[str, str]
    text: str = ""

    @cached_property
    def prompt(self) -> Prompt:
        return to_prompt(self.messages)


class Recorder(BaseCallbackHandler):
    run_inline = True  # keeps the events in order under async

    def __init__(self) -> None:
        self.retrieved = False
        self.calls: list[ModelCall] = []
        """Those that succeeded, in the order in which they ended."""
        self.sources: list[Document] = []
        """The documents that were there when the last model replied, and so hold nothing of its reply."""
        self.output: Any = None
        """Of the run that ended last, which is the outermost."""
        self._documents: dict[int, tuple[Document, Document]] = {}
        self._early_inputs: list[dict[Any, Any]] = []
        self._variables: dict[str, Any] = {}
        self._template: dict[str, Any] | None = None
        self._started: dict[UUID, ModelCall] = {}

    @property
    def documents(self) -> list[Document]:
        """As they were when first seen."""
        return [first_seen for _, first_seen in self._documents.values()]

    def on_retriever_end(self, documents: Any, **_: Any) -> None:
        self.retrieved = True
        self._note_documents(list(documents))

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_type: str | None = None, **_: Any) -> None:
        fields = dict(inputs) if isinstance(inputs, dict | BaseModel) and not isinstance(inputs, BaseMessage) else {}
        if not self.calls:
            self._early_inputs.append({key: copy(v) if isinstance(v, list | dict) else v for key, v in fields.items()})
        self._variables = self._variables | fields
        if run_type == "prompt":
            self._template = serialized
        for value in fields.values():
            self._note_documents(value)

    def on_chain_end(self, outputs: Any, **_: Any) -> None:
        self.output = outputs
        self._note_documents(outputs)  # a plain function fires no retriever event

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, metadata: Any = None, **more: Any
    ) -> None:
        model, temperature = ((metadata or {}).get(name) for name in ("ls_model_name", "ls_temperature"))
        settings = answer_settings(more.get("invocation_params") or {})
        self._started[run_id] = ModelCall(
            list(messages[0]), self._variables, self._template, model, temperature, settings
        )
        self._template = None
        for message in messages[0]:
            self._note_documents(getattr(message, "artifact", None))

    def on_llm_start(self, serialized: Any, prompts: list[str], **details: Any) -> None:
        self.on_chat_model_start(serialized, [[HumanMessage(prompts[0])]], **details)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if call := self._started.pop(run_id, None):
            generation = response.generations[0][0]
            self.output = call.text = generation.text
            if isinstance(generation, ChatGeneration):
                self.output = message = generation.message
                # Structured output may come as the arguments of a tool call.
                arguments = [
                    json.dumps(made["args"], ensure_ascii=False, default=str)
                    for made in getattr(message, "tool_calls", ())
                ]
                call.text = "\n".join(arguments) or without_echo(reply_text(message), call.prompt)
            self.calls.append(call)
            self.sources = self.documents

    def predates_answer(self, key: object, value: Any) -> bool:
        """Whether a dict had this entry before any model replied. If none was seen to, only the input is known to."""
        earlier = (inputs[key] for inputs in self._known_inputs if key in inputs)
        return any(old is value or (isinstance(old, list | dict) and old == value) for old in earlier)

    def early_items(self) -> list[Any]:
        """What lists held before any model replied, such as the turns of a conversation."""
        return [
            item
            for inputs in self._known_inputs
            for value in inputs.values()
            if isinstance(value, list)
            for item in value
        ]

    @property
    def _known_inputs(self) -> list[dict[Any, Any]]:
        return self._early_inputs[: None if self.calls else 1]

    def _note_documents(self, value: Any) -> None:
        for item in value if isinstance(value, list | tuple) else ():
            if isinstance(item, Document) and id(item) not in self._documents:
                self._documents[id(item)] = item, item.model_copy()  # holding the original keeps its id its own
