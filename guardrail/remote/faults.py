"""What a failed call means, and whether to make it again. Providers' SDKs agree on the attributes read here."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential, wait_random

from guardrail.errors import GuardrailError, ModelError, PromptRejectedError, PromptTooLongError, UsageError
from guardrail.scope import LATE, Scope

ATTEMPTS = 4

_TOO_LONG = ("context_length", "context length", "context size", "context window", "prompt is too long")
_backoff = wait_exponential(0.25) + wait_random(0, 0.25)


def retrying(scope: Scope) -> AsyncRetrying:
    def is_hopeless(state: RetryCallState) -> bool:
        seconds = scope.seconds_left()
        return state.attempt_number >= ATTEMPTS or (seconds is not None and state.upcoming_sleep >= seconds)

    return AsyncRetrying(retry=retry_if_exception(_is_passing), wait=_wait, stop=is_hopeless, reraise=True)


def is_rejection(error: BaseException) -> bool:
    """Whether an argument of the call may be at fault."""
    unknown_argument = isinstance(error, TypeError) and "unexpected keyword" in str(error)
    said = str(error).lower()
    is_misfiled = (_status(error) == 403 and "logprob" in said) or (
        _status(error) == 500 and "completion choice" in said
    )
    return unknown_argument or is_misfiled or (_status(error) in (400, 422) and not _is_too_long(error))


def explain(error: Exception, model: str) -> GuardrailError:
    """In our own words: a provider's may quote the key or the prompt."""
    status = _status(error)
    if isinstance(error, GuardrailError):
        return error
    if status == 403 and any(word in str(error).lower() for word in ("moderation", "flagged")):
        return PromptRejectedError("the server's moderation refused the prompt")
    if status in (401, 403):
        return UsageError(f"The server refused the key for {model} (HTTP {status}). Check the API key.")
    if status == 404:
        return UsageError(f"The server has no {model} (HTTP 404). Check the name and the base URL.")
    if _is_out_of_quota(error):
        return ModelError(f"the quota for {model} is spent")
    if _is_too_long(error):
        return PromptTooLongError(f"the prompt does not fit in the window of {model}")
    if status in (400, 422):
        return PromptRejectedError(f"the server replied HTTP {status}")
    if "Timeout" in type(error).__name__:
        return ModelError(LATE)
    return ModelError(f"the server replied HTTP {status}") if status else ModelError.of(error)


def _is_passing(error: BaseException) -> bool:
    if not isinstance(error, Exception) or isinstance(error, GuardrailError) or is_rejection(error):
        return False
    if _is_out_of_quota(error) or _headers(error).get("x-should-retry") == "false":
        return False
    status = _status(error)
    return status is None or status in (408, 409, 429) or status >= 500


def _wait(state: RetryCallState) -> float:
    headers = _headers(state.outcome and state.outcome.exception())
    with suppress(KeyError, ValueError):
        return max(float(headers["retry-after-ms"]) / 1000, 0)
    with suppress(KeyError, ValueError):
        return max(float(headers["retry-after"]), 0)
    with suppress(KeyError, ValueError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0)
    return _backoff(state)


def _status(error: BaseException) -> int | None:
    status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    return status if isinstance(status, int) and status >= 400 else None


def _headers(error: object) -> Mapping[str, str]:
    return getattr(getattr(error, "response", None), "headers", {})


def _is_out_of_quota(error: BaseException) -> bool:
    return _status(error) == 402 or "insufficient_quota" in (getattr(error, "code", None), getattr(error, "type", None))


def _is_too_long(error: BaseException) -> bool:
    return _status(error) in (400, 413, 422) and any(words in str(error).lower() for words in _TOO_LONG)
