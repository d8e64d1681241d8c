"""What a check cost."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    """Requests that a server answered, and the tokens that were billed there or computed here."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls, self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )
