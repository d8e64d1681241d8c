"""The examples, and the code in the docs, run as written."""

import re
import runpy
import shlex
import sys

import huggingface_hub.constants  # noqa: F401  # fixes the models' cache before a test moves the user's
import pytest

from conftest import ROOT
from guardrail_cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, server, quiz, monkeypatch, tmp_path):
    quiz.rename(tmp_path / "rows.jsonl")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    quiz_reply = server.reply
    server.reply = lambda body: quiz_reply(body) if "box" in body["messages"][-1]["content"] else "the Rhine"
    text, names = page.read_text(), runpy.run_path(str(ROOT / "examples/openai_chain.py"))

    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    for command in re.findall(r"^guardrail .*--model openai:.*", text, re.MULTILINE):
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        with pytest.raises(SystemExit, match=r"^0$"):
            main()
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists()


def test_the_chain_example(server, capsys):
    runpy.run_path(str(ROOT / "examples/openai_chain.py"))
    assert capsys.readouterr().out == "the Rhine\nI'm not sure.\n"


def test_the_local_example(capsys):
    runpy.run_path(str(ROOT / "examples/local_check.py"))
    assert re.fullmatch(r"1987 \| answer .*\n1874 \| abstain .*\n", capsys.readouterr().out)
