"""From the record of a chain's run to the exchange that the guard judges."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages

from guardrail import prompts
from guardrail.collector import form_of
from guardrail.exchange import Exchange, Message, Prompt
from guardrail.text.silence import is_silent
from guardrail.text.words import normalise
from guardrail_langchain.contexts import Contexts, as_contexts, count_documents, find_contexts
from guardrail_langchain.messages import calls_tools, conversation, to_prompt
from guardrail_langchain.outputs import names_its_answer, new_texts, shown_part, shown_text
from guardrail_langchain.recorder import ModelCall, Recorder
from guardrail_langchain.selectors import Selectors, select
from guardrail_langchain.templates import template_of

QUESTION_KEYS = ("question", "input", "query")
_HISTORY_KEYS = ("chat_history", "history")


def reconstruct(record: Recorder, input: Any, output: Any, selectors: Selectors, run_id: str | None) -> Exchange:
    return _Reconstruction(record, input, output, selectors).exchange(run_id)


class _Reconstruction:
    def __init__(self, record: Recorder, input: Any, output: Any, selectors: Selectors) -> None:
        self._record, self._input, self._output, self._selectors = record, input, output, selectors
        self._part = select(selectors.answer_from, input, output, output) if selectors.answer_from else output
        self._shown = shown_text(self._part)
        self._last = record.calls[-1] if record.calls else None
        self._grounded = [(call, found) for call in record.calls if (found := self._contexts(call)) is not None]

    def exchange(self, run_id: str | None) -> Exchange:
        shown, quoted = self._shown, self._quoted(self._shown)
        if calls_tools(shown_part(self._part)):
            return replace(self._bare(run_id), exemption="the model called a tool, and has not answered yet")
        if problem := self._problem(quoted):
            return replace(self._bare(run_id), problem=problem)

        call, contexts = (quoted or self._grounded)[-1]
        if not quoted:  # a later step put it together, perhaps from several calls
            contexts = tuple(dict.fromkeys(text for _, found in self._grounded for text in found))
        question = self._question(call)
        is_own_words = quoted and (shown is None or not call.text.strip() or normalise(call.text) in normalise(shown))
        answer = call.text if is_own_words or shown is None else shown
        exchange = Exchange(
            question=question,
            contexts=contexts,
            documents=count_documents(self._record, contexts),
            history=_history(call),
            prompt=call.prompt,
            answer=answer,
            id=run_id,
            template=template_of(call, question, contexts),
            writer=call.model,
            temperature=call.temperature,
            settings=str(call.settings),
        )
        if is_own_words or form_of(exchange, answer) != "short":
            return exchange
        # The chain's prompt would give samples in another shape than the one that is shown.
        return replace(exchange, prompt=prompts.with_context(question, contexts, exchange.history))

    def _bare(self, run_id: str | None) -> Exchange:
        last_reply = self._last.text if self._last and _is_in(self._last.text, self._texts(None)) else ""
        answer = last_reply if self._shown is None else self._shown
        return Exchange(question=self._question(self._last), contexts=(), prompt=(), answer=answer, id=run_id)

    def _problem(self, quoted: list[tuple[ModelCall, Contexts]]) -> str | None:
        if not self._record.calls:
            return "no model was seen to run in the chain (a step that starts its own threads must pass on the config)"
        if not self._grounded:
            cause = (
                "none of the retrieved context was found in a prompt"
                if self._record.documents
                else "no context was found"
            )
            return f"{cause} (say where it is with `context_from`)"
        if self._part is None or (not quoted and self._shown is None):
            return "the model's reply was not found in the chain's output (say where it is with `answer_from`)"
        if not names_its_answer(self._part) and len({call.text for call, _ in self._quoted(None)}) > 1:
            return "the output has the replies of several calls (say which is the answer with `answer_from`)"
        return None

    def _quoted(self, shown: str | None) -> list[tuple[ModelCall, Contexts]]:
        """The calls whose reply is shown. The chain's own code may frame or trim the last; a later model may not."""
        texts = self._texts(shown)
        whole = [(call, found) for call, found in self._grounded if call.text.strip() and normalise(call.text) in texts]
        last = [(call, found) for call, found in self._grounded if call is self._last and _is_in(call.text, texts)]
        return whole or ([] if shown and self._joins_replies(shown) else last)

    def _joins_replies(self, shown: str) -> bool:
        *earlier, last = [normalise(call.text) for call in self._record.calls] or [""]
        frame = f" {normalise(shown).replace(last, '')} "
        return any(f" {reply} " in frame for reply in earlier if reply)

    def _texts(self, shown: str | None) -> set[str]:
        return set(map(normalise, new_texts(self._part, self._record) if shown is None else [shown]))

    def _contexts(self, call: ModelCall) -> Contexts | None:
        if not (selector := self._selectors.context_from):
            return find_contexts(self._record, call)
        found = select(selector, self._input, self._output, call.variables, self._output, self._input)
        return None if found is None else as_contexts(found)

    def _question(self, call: ModelCall | None) -> str:
        variables = call.variables if call else {}
        if selector := self._selectors.question_from:
            given = [select(selector, self._input, self._output, self._input, variables)]
        else:
            places = [place for place in (self._input, variables) if isinstance(place, dict)]
            turns = self._input.get("messages") if isinstance(self._input, dict) else self._input
            given = [turns, *(place.get(key) for place in places for key in QUESTION_KEYS)]
        asked = list(filter(None, map(_last_asked, given)))
        sent = "\n".join(message.content for message in call.prompt) if call else ""
        # A follow-up may have been rewritten to stand alone, and then only the rewritten one was sent.
        ranked = sorted(asked, key=lambda question: question not in sent)
        return ranked[0] if ranked else _last_asked(call.messages if call else None)


def _last_asked(turns: Any) -> str:
    if isinstance(turns, str):
        return turns
    try:
        messages = convert_to_messages([turns] if isinstance(turns, BaseMessage) else turns or ())
    except (ValueError, TypeError, NotImplementedError):  # some other input than messages
        return ""
    said = to_prompt(message for message in messages if message.type != "tool")
    return next((content for role, content in reversed(said) if role == "user"), "")


def _is_in(reply: str, texts: set[str]) -> bool:
    if not reply.strip():
        return True  # refused or filtered, whatever is left of it
    written = normalise(reply)
    return written in texts or (
        not is_silent(reply) and any(text and (written in text or text in written) for text in texts)
    )


def _history(call: ModelCall) -> Prompt:
    transcripts = (text for key in _HISTORY_KEYS if isinstance(text := call.variables.get(key), str) and text.strip())
    as_text = [
        (Message("user", f"Our conversation so far:\n{text}"), Message("assistant", "Noted.")) for text in transcripts
    ]
    return conversation(call.messages) or next(iter(as_text), ())
