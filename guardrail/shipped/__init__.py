"""The profiles that come with the package, for a guard that was given none."""

from functools import cache
from pathlib import Path

from guardrail.exchange import Form
from guardrail.model import Model
from guardrail.profile import Profile

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

_FOLDER = Path(__file__).parent


def shipped_profile(model: Model, form: Form = "short") -> Profile:
    """The one fitted on this very model if there is one, and else one that needs text alone."""
    general = _load(_FOLDER / ("sentences.json" if form == "paragraph" else "generic.json"))
    own = _FOLDER / f"{model.name.removeprefix('HuggingFaceTB/')}.json"
    has_own = model.layers and model.name.startswith("HuggingFaceTB/") and own.is_file()
    is_own_already = form == "paragraph" and general.fitted_with.model == model.name
    return _load(own) if has_own and not is_own_already else general


_load = cache(Profile.load)
