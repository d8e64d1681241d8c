"""The built wheel, away from the checkout."""

import os
import sysconfig
import zipfile
from pathlib import Path

import pytest

from conftest import ROOT, run_python


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run_python("-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def run_without_extra(unpacked, tmp_path_factory):
    """Runs code with the wheel and every installed package but torch and transformers."""
    others = tmp_path_factory.mktemp("others")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith(("torch", "transformers")):
            (others / entry.name).symlink_to(entry)
    path = os.pathsep.join([str(unpacked), str(others)])
    return lambda code: run_python("-S", "-c", code, cwd=unpacked.parent, env={**os.environ, "PYTHONPATH": path})


def test_it_holds_our_packages_and_their_data_and_nothing_else(unpacked):
    assert all(path.name.startswith(("guardrail", "rag_guardrail")) for path in unpacked.iterdir())
    assert len(list(unpacked.glob("guardrail/shipped/*.json"))) == 4
    assert list(unpacked.glob("guardrail_cli/documents/*.md"))


def test_guarding_an_api_chain_needs_no_torch(unpacked, run_without_extra, server):
    code = (ROOT / "examples/openai_chain.py").read_text() + "\nimport guardrail; print(guardrail.__file__)"
    result = run_without_extra(code)
    assert result.stdout.startswith("the Rhine\n"), result.stderr
    assert str(unpacked) in result.stdout


def test_nothing_of_ours_imports_torch_unasked():
    packages = "guardrail_calibration, guardrail_cli, guardrail_langchain, guardrail_openai"
    code = f"import sys, {packages}; print('torch' in sys.modules)"
    assert run_python("-c", code).stdout == "False\n"


@pytest.mark.parametrize(
    "code",
    [
        "from guardrail_transformers import LocalModel",
        "from guardrail_langchain import ChatLocal; ChatLocal()",
        "from guardrail_cli import main; import sys; sys.argv[1:] = ['demo']; main()",
    ],
)
def test_asking_for_a_local_model_names_the_extra(run_without_extra, code):
    assert "rag-guardrail[local]" in run_without_extra(code).stderr
