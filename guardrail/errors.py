"""What can go wrong, by who can mend it."""


class GuardrailError(Exception):
    """The base of every error that this package raises."""


class UsageError(GuardrailError, ValueError):
    """The caller has to change something. Always raised, never turned into a verdict."""


class ModelError(GuardrailError):
    """A model gave no usable reply. A check that meets one fails closed."""

    @classmethod
    def of(cls, error: Exception) -> "ModelError":
        return error if isinstance(error, ModelError) else cls(f"{type(error).__name__}: {str(error)[:200]}")


class PromptTooLongError(ModelError):
    """The prompt and its answer do not fit in the model's window."""
