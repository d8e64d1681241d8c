"""The items of a guarded graph's stream, in the shapes that LangGraph's stream modes have."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessageChunk

from guardrail import Verdict
from guardrail_langchain.enforcement import VERDICT_EVENT
from guardrail_langchain.outputs import shown_text

_NODE = "guardrail"


def verdict_items(verdict: Verdict, options: Mapping[str, Any]) -> list[Any]:
    return _shaped({"custom": {VERDICT_EVENT: verdict.for_end_user()}}, options)


def output_items(output: Any, text: str, options: Mapping[str, Any]) -> list[Any]:
    """A finished run, as if one node had written it all. `text` stands in where no key shows the answer."""
    message = AIMessageChunk(content=shown_text(output) or text), {"langgraph_node": _NODE}
    return _shaped({"values": output, "updates": {_NODE: output}, "messages": message}, options)


def _shaped(items: dict[str, Any], options: Mapping[str, Any]) -> list[Any]:
    modes = options.get("stream_mode") or []
    found = [(mode, items[mode]) for mode in ([modes] if isinstance(modes, str) else modes) if mode in items]
    if options.get("version") == "v2":
        return [{"type": mode, "ns": (), "data": item} for mode, item in found]
    if options.get("subgraphs"):
        return [((), item) if isinstance(modes, str) else ((), mode, item) for mode, item in found]
    return [item if isinstance(modes, str) else (mode, item) for mode, item in found]
