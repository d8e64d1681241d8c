"""The built wheel, away from the checkout."""

import os
import zipfile

import pytest

from conftest import ROOT, run_python

WITHOUT_TORCH = "import sys; sys.modules.update(torch=None, transformers=None)\n"


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run_python("-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def run_from(unpacked, code):
    return run_python("-c", code, cwd=unpacked.parent, env={**os.environ, "PYTHONPATH": str(unpacked)})


def test_it_holds_our_packages_and_their_data_and_nothing_else(unpacked):
    assert all(path.name.startswith(("guardrail", "rag_guardrail")) for path in unpacked.iterdir())
    assert len(list(unpacked.glob("guardrail/shipped/*.json"))) == 3
    assert list(unpacked.glob("guardrail_cli/documents/*.md"))


def test_guarding_an_api_chain_needs_no_torch(unpacked, server):
    code = (ROOT / "examples/openai_chain.py").read_text() + "\nimport guardrail; print(guardrail.__file__)"
    result = run_from(unpacked, WITHOUT_TORCH + code)
    assert result.stdout.startswith("the Rhine\n"), result.stderr
    assert str(unpacked) in result.stdout


def test_nothing_of_ours_imports_torch_unasked(unpacked):
    code = "import sys, guardrail_calibration, guardrail_cli, guardrail_openai; print('torch' in sys.modules)"
    assert run_from(unpacked, code).stdout == "False\n"


@pytest.mark.parametrize(
    "code",
    [
        "from guardrail_transformers import LocalModel",
        "from guardrail_langchain import ChatLocal; ChatLocal()",
        "from guardrail_cli import main; sys.argv[1:] = ['demo']; main()",
    ],
)
def test_asking_for_a_local_model_names_the_extra(unpacked, code):
    assert "rag-guardrail[local]" in run_from(unpacked, WITHOUT_TORCH + code).stderr
