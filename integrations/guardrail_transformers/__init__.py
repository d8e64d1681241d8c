"""The local engine: any causal language model that transformers loads."""

from importlib.util import find_spec

if not (find_spec("torch") and find_spec("transformers")):
    raise ImportError("Local models need the `local` extra: pip install 'rag-guardrail[local]'")

from guardrail_transformers.model import LocalModel
from guardrail_transformers.nli import LocalNLI
from guardrail_transformers.tracing import Trace

__all__ = ["LocalModel", "LocalNLI", "Trace"]
