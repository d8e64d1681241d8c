"""A model's answers in full sentences."""

from collections.abc import Sequence
from dataclasses import replace

from guardrail.exchange import Message
from guardrail.model import Completion, Model, Request
from guardrail_calibration.rows import Row
from guardrail_calibration.runner import batches


def in_sentences(rows: Sequence[Row], model: Model) -> list[Row]:
    replies = (reply for batch in batches(rows) for reply in model.complete(list(map(request, batch))))
    return [
        replace(row, response=reply.text)
        for row, reply in zip(rows, replies, strict=True)
        if isinstance(reply, Completion)
    ]


def request(row: Row) -> Request:
    instruction = Message("system", "Answer the question from the context, in a full sentence.")
    asked = Message("user", f"Context: {row.contexts[0].strip()}\n\nQuestion: {row.question}")
    return Request((instruction, asked), max_tokens=64)
