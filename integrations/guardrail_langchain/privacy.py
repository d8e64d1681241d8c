"""Keeping a draft out of streams and saved histories until it has been judged."""

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.history import RunnableWithMessageHistory

from guardrail.errors import UsageError
from guardrail_langchain.parts import parts_of

GRAPH_RUNTIME = "__pregel_runtime"
# Through these a graph inside another writes to its parent's streams and checkpoints.
_PARENT_GRAPH = ("__pregel_stream", "__pregel_checkpointer")


def unstreamed(config: RunnableConfig) -> RunnableConfig:
    """The caller's tracing, less whatever would show a draft to the end user."""
    assert isinstance(config["callbacks"], BaseCallbackManager)
    callbacks = config["callbacks"].copy()
    for handler in [handler for handler in callbacks.handlers if hasattr(handler, "tap_output_aiter")]:
        callbacks.remove_handler(handler)
    configurable = {key: value for key, value in config.get("configurable", {}).items() if key not in _PARENT_GRAPH}
    if runtime := configurable.get(GRAPH_RUNTIME):
        configurable[GRAPH_RUNTIME] = runtime.override(stream_writer=lambda _: None)
    return {**config, "callbacks": callbacks, "configurable": configurable}


def refuse_if_it_saves_drafts(chain: object) -> None:
    for part in parts_of(chain):
        own = vars(part) if hasattr(part, "invoke") else {}
        if isinstance(part, RunnableWithMessageHistory) or own.get("memory") is not None:
            raise UsageError(
                "This chain would save a withheld answer to its history. Put the guard inside instead: "
                "RunnableWithMessageHistory(guard(chain, llm=llm), ...), around a chain with no memory of its own."
            )
        if own.get("checkpointer") not in (None, False, True):
            raise UsageError(
                "This graph would save a withheld answer to its checkpoints. Put the guard inside instead: around the "
                "chain in the node that answers or, for an agent, as GuardrailMiddleware."
            )
