"""Models and chains, by the names that the command takes."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from guardrail.errors import UsageError
from guardrail.model import Model
from guardrail.shipped import DEFAULT_NLI


def load_model(given: Any) -> Model:
    """From a name, a LangChain model, or a `Model`. Each backend is imported on demand, which keeps torch optional."""
    match given.split(":", 1) if isinstance(given, str) else given:
        case Model():
            return given  # type: ignore[no-any-return]
        case ["hf", source] if source:
            return _local().LocalModel(source)  # type: ignore[no-any-return]
        case ["openai", model] if model:
            from guardrail_openai import OpenAIModel

            return OpenAIModel(model)
        case [str(), str(attribute)] if attribute.isidentifier():
            given = load_attribute(given)[1]
        case [str(), *_]:
            raise UsageError(f"Name a model as hf:NAME_OR_FOLDER, openai:NAME or module:attribute, not {given!r}.")
    from guardrail_langchain import as_model

    return as_model(given)


def load_nli(given: Any) -> Any:
    """From hf:NAME_OR_FOLDER. Anything but a name is taken as it is."""
    if not isinstance(given, str):
        return given
    if not given.startswith("hf:"):
        raise UsageError(f"Name an NLI model as hf:NAME_OR_FOLDER, such as hf:{DEFAULT_NLI}, not {given!r}.")
    return _local().LocalNLI(given.removeprefix("hf:"))


def _local() -> Any:
    try:
        return importlib.import_module("guardrail_transformers")
    except ImportError as error:
        raise UsageError(str(error)) from None


def load_attribute(name: str) -> tuple[ModuleType, Any]:
    """`module:attribute`, where the module is in the current folder or installed, or is the path of a file."""
    module_name, _, attribute = name.rpartition(":")
    if not module_name or not attribute:
        raise UsageError(f"Name it as module:attribute, such as app:chain for `chain` in app.py, not {name!r}.")
    file = Path(module_name) if module_name.endswith(".py") else None
    folder = str(file.parent.absolute() if file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = importlib.import_module(file.stem if file else module_name)
    except Exception as error:
        raise UsageError(f"Cannot import {module_name} for {name}: {type(error).__name__}: {error}") from error
    if not hasattr(module, attribute):
        raise UsageError(f"{module_name} has no `{attribute}`.")
    return module, getattr(module, attribute)
