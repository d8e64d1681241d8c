"""The profiles that come with the package, for a guard that was given none."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from guardrail.evidence import Need
from guardrail.panel import Panel
from guardrail.profile import Profile
from guardrail.signals import needs_of, number
from guardrail.stage import Stage

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_OBSERVER = "HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_NLI = "cross-encoder/nli-deberta-v3-small"

FOLDER = Path(__file__).parent


def shipped_profile(panel: Panel) -> Profile:
    """The one for these very models if there is one, and else a general one. It has only what they can measure."""
    if panel.observer:
        return _load("observer", panel.offers, panel.observer.name == DEFAULT_OBSERVER)
    owner, _, name = panel.name.partition("/")
    has_own = bool(panel.layers) and owner == "HuggingFaceTB" and (FOLDER / f"{name}.json").is_file()
    return _load(name if has_own else "generic", panel.offers, has_own)


@cache
def _load(name: str, offers: frozenset[Need], has_probes: bool) -> Profile:
    return restricted(Profile.load(FOLDER / f"{name}.json"), offers, has_probes)


def restricted(profile: Profile, offers: frozenset[Need], has_probes: bool) -> Profile:
    def measurable(names: Collection[str]) -> list[str]:
        return [name for name in names if needs_of([name]) <= offers and (has_probes or not number(name).is_probed)]

    def within(stage: Stage) -> Stage:
        sentences = stage.sentences and stage.sentences.over(measurable(stage.sentences.signals))
        return stage.over(measurable(stage.signals)).model_copy(update={"sentences": sentences})

    # Earlier stages are there to save samples.
    stages = {form: list(map(within, own if "samples" in offers else own[-1:])) for form, own in profile.stages.items()}
    return profile.model_copy(update={"stages": stages, "probes": profile.probes if has_probes else {}})
