"""The base of everything that a profile is made of."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def describe(error: ValidationError) -> str:
    """The first fault, in one line that repeats none of the input."""
    fault = error.errors()[0]
    place, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    return f"`{place}`: {message}" if place else message
