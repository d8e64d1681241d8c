"""The profiles that come with the package, for a guard that was given none."""

from functools import cache
from pathlib import Path

from guardrail.exchange import Form
from guardrail.model import Model
from guardrail.profile import Profile

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_FOLDER = Path(__file__).parent


def shipped_profile(model: Model, form: Form = "short") -> Profile:
    """For short answers, the one fitted on this very model if it runs here. The others need text alone."""
    if form == "paragraph":
        return _load(_FOLDER / "sentences.json")
    if model.layers and model.name.startswith("HuggingFaceTB/"):
        path = _FOLDER / f"{model.name.removeprefix('HuggingFaceTB/')}.json"
        if path.is_file():
            return _load(path)
    return _load(_FOLDER / "generic.json")


_load = cache(Profile.load)
