"""What can go wrong, by who can mend it."""

from guardrail.usage import Usage


class GuardrailError(Exception):
    """The base of every error that this package raises."""


class UsageError(GuardrailError, ValueError):
    """The caller has to change something. Always raised, never turned into a verdict."""


class ModelError(GuardrailError):
    """A model gave no usable reply. A check that meets one fails closed."""

    def __init__(self, message: str, usage: Usage = Usage()) -> None:
        super().__init__(message)
        self.usage = usage

    @classmethod
    def of(cls, error: Exception) -> "ModelError":
        """Another library's message is left out: it may quote a key or a prompt, and this one is logged."""
        return error if isinstance(error, ModelError) else cls(f"the model raised {type(error).__name__}")


class PromptRejectedError(ModelError):
    """The model will not take this prompt, however often it is asked."""


class PromptTooLongError(PromptRejectedError):
    """The prompt and its answer do not fit in the model's window, or in the check's budget."""
