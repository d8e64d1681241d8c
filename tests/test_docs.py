"""The examples, and the code in the docs, run as written."""

import re
import runpy
import shlex
import shutil
import sys

import pytest
from fastapi.testclient import TestClient

from conftest import QUESTION, ROOT, SCATTERED
from guardrail_cli import main
from shapes import script

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, server, quiz, monkeypatch, tmp_path):
    quiz.rename(tmp_path / "rows.jsonl")
    for name, first in ("questions", 0), ("new", 30):
        asked = (f"{QUESTION} ({number}),the Rhine\n" for number in range(first, first + 30))
        (tmp_path / f"{name}.csv").write_text("question,reference\n" + "".join(asked))
    shutil.copy(ROOT / "examples/openai_chain.py", tmp_path / "app.py")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "app", raising=False)
    server.most_choices = 10
    monkeypatch.chdir(tmp_path)
    quiz_reply = server.reply
    server.reply = lambda body: quiz_reply(body) if "box" in body["messages"][-1]["content"] else "the Rhine"
    text, names = page.read_text(), runpy.run_path(str(ROOT / "examples/openai_chain.py"))

    for command in re.findall(r"^guardrail .*(?:--model openai|--chain app):.*", text, re.MULTILINE):
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        with pytest.raises(SystemExit, match=r"^0$"):
            main()
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)
    sys.modules.pop("app", None)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_chain_example(server, capsys):
    runpy.run_path(str(ROOT / "examples/openai_chain.py"))
    assert capsys.readouterr().out == "the Rhine\nI'm not sure.\n"


@pytest.mark.parametrize("name", ["agent.py", "plain_openai.py"])
def test_the_other_api_examples(server, capsys, name):
    script(server, "It is the Rhine.", ["Rhine"])
    runpy.run_path(str(ROOT / "examples" / name))
    assert capsys.readouterr().out == "It is the Rhine.\n"


def test_the_web_example(server):
    server.script("the Rhine", SCATTERED)
    with TestClient(runpy.run_path(str(ROOT / "examples/web_stream.py"))["app"]) as client:
        stream = client.get("/ask", params={"question": QUESTION}).text
    assert stream.startswith('data: "the"\n\ndata: " Rhine"\n\nevent: verdict\ndata: {"action":"flag"')


def test_the_local_example(capsys):
    runpy.run_path(str(ROOT / "examples/local_check.py"))
    assert re.fullmatch(r"1987 \| answer .*\n1874 \| abstain .*\n", capsys.readouterr().out)
