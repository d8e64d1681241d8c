import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import huggingface_hub.constants
import pytest
from hypothesis import settings
from langchain_openai import ChatOpenAI

from guardrail_cli import main
from guardrail_openai import OpenAIModel
from server import KEY, Server

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run two at a time

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "Which river flows through Bonn?"
CONTEXT = "The river that flows through Bonn is the Rhine. The city has 330,000 inhabitants."
SCATTERED = ["Elbe", "Main", "Oder", "Danube", "Weser", "Spree", "Ems", "Saar", "Lahn", "Isar"]


@pytest.fixture
def server(monkeypatch):
    with Server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server
        server.shutdown()


@pytest.fixture
def api(server):
    return OpenAIModel("test-model", base_url=server.url, api_key=KEY)


@pytest.fixture
def llm(server):
    return ChatOpenAI(model="test-model", base_url=server.url, api_key=KEY, temperature=0)


@pytest.fixture(scope="session")
def local():
    from guardrail_transformers import LocalModel

    return LocalModel(SMALL_MODEL, device="cpu", dtype="float32")


@pytest.fixture
def passes(local):
    """The number of tokens in each forward pass of the local model."""
    sizes = []
    embeddings = local.network.get_input_embeddings()
    with embeddings.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[0].numel())):
        yield sizes


@pytest.fixture
def public_data():
    path = Path(os.environ.get("PUBLIC_DATA", ROOT.parent / "shared/data"))
    if not path.exists():
        pytest.skip("needs the public data sets")
    return path


@pytest.fixture
def squad(public_data):
    return public_data / "squad/dev-v1.1.json"


@pytest.fixture
def quiz(server, tmp_path):
    """A file of 100 questions, of which the server is sure of three in four and guesses the rest."""
    guesses = random.Random(0)

    def reply(body):
        box = int(re.findall(r"box (\d+)", body["messages"][-1]["content"])[-1])
        return f"item{box}" if box % 4 else f"guess{guesses.randrange(10**6)}"

    server.reply = reply
    rows = [
        {
            "id": box,
            "question": f"What is in box {box}?",
            "contexts": f"In box {box} is item{box}.",
            "references": [f"item{box}"],
        }
        for box in range(100)
    ]
    return write_rows(tmp_path / "quiz.jsonl", rows)


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", huggingface_hub.constants.HF_HOME)  # but for the models


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "250")

    def run(*arguments, status=0, both=False):
        monkeypatch.setattr(sys, "argv", ["guardrail", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        output = capsys.readouterr()
        assert exit.value.code == status, output.err
        return output.err + output.out if status or both else output.out

    return run


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def run_python(*arguments, **options):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)


def run_benchmark(name, *arguments):
    result = run_python("-m", f"benchmarks.{name}", *arguments, cwd=ROOT)
    assert result.returncode == 0, result.stderr
    return result.stdout
