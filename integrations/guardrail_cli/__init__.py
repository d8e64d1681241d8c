"""The `guardrail` command."""

from guardrail_cli.commands import main

__all__ = ["main"]
