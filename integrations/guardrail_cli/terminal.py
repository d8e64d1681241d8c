"""Writing to the terminal."""

from collections.abc import Iterable
from typing import TypeVar

import regex
from rich.console import Console
from rich.progress import track
from rich.text import Text

T = TypeVar("T")

messages = Console(stderr=True, soft_wrap=True)


def plain(text: str, style: str = "") -> Text:
    """Text that stays text: no markup and no escape sequences."""
    return Text(regex.sub(r"(?!\n)\p{Cc}", " ", text), style)


def progress(results: Iterable[T], phase: str, total: int) -> Iterable[T]:
    return track(results, phase, total, console=Console(stderr=True), disable=not messages.is_terminal)


class Terminal:
    """Shows how a run goes on the error stream, and its result on the output."""

    progress = staticmethod(progress)

    def note(self, message: str) -> None:
        messages.print(plain(message))

    def conclude(self, summary: str) -> None:
        print(plain(summary))
