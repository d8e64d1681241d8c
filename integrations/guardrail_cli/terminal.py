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


def progress(rows: Iterable[T], phase: str, total: int) -> Iterable[T]:
    return track(rows, phase, total, console=Console(stderr=True), disable=not messages.is_terminal)
