"""The commands on a local Ray cluster."""

import json
import subprocess
import sys
from pathlib import Path

from conftest import write_rows

# The first worker to reach box 41 is killed on the spot.
MODELS = """
import os, signal
from pathlib import Path
from guardrail.testing import ScriptedModel

class Mortal(ScriptedModel):
    def complete(self, requests):
        if "RAY_JOB_ID" in os.environ and "box 41?" in str(requests) and not Path("killed").exists():
            Path("killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().complete(requests)

model = Mortal({f"box {n}?": f"item{n}" if n % 4 else list("vwxyz") for n in range(100)})
"""


def test_ray_gives_the_same_rows_though_a_worker_is_killed(tmp_path):
    def run(*arguments, store):
        command = [Path(sys.executable).with_name("guardrail"), *arguments, "--model=models:model", f"--store={store}"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    (tmp_path / "models.py").write_text(MODELS)
    rows = [
        {"question": f"In box {n}?", "contexts": f"In box {n} is item{n}.", "references": f"item{n}"}
        for n in range(100)
    ]
    write_rows(tmp_path / "rows.jsonl", rows)
    results = {}
    for where, ray in ("here", []), ("there", ["--ray"]):
        run("score", *ray, "rows.jsonl", f"--out={where}.jsonl", store=where)
        run("calibrate", "rows.jsonl", f"--out={where}.json", *ray, store=where)
        figures = json.loads(run("evaluate", "rows.jsonl", "--json", *ray, store=where))
        results[where] = figures, *((tmp_path / f"{where}.{suffix}").read_text() for suffix in ("jsonl", "json"))
    assert (tmp_path / "killed").exists()
    assert results["there"] == results["here"]
    assert [json.loads(line)["id"] for line in results["there"][1].splitlines()] == list(range(1, 101))
