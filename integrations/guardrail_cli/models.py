"""Models by the names that the command takes."""

from guardrail.errors import UsageError
from guardrail.model import Model


def load_model(name: str) -> Model:
    """Each backend is imported on demand, which keeps torch optional and start-up quick."""
    match name.split(":", 1):
        case ["hf", source] if source:
            try:
                from guardrail_transformers import LocalModel
            except ImportError as error:
                raise UsageError(str(error)) from None
            return LocalModel(source)
        case ["openai", model] if model:
            from guardrail_openai import OpenAIModel

            return OpenAIModel(model)
    raise UsageError(f"Name a model as hf:NAME_OR_FOLDER or openai:NAME, not {name!r}.")
