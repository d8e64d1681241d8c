"""Fitting the shipped profiles on public rows. The benchmark fits the same, less the rows that it tests on."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from benchmarks.detection.corpus import Corpus, Seen, Size, family
from benchmarks.detection.sentence_fitting import SentenceFit, fit_sentences
from guardrail import Profile, prompts
from guardrail.exchange import Form
from guardrail.profile import Provenance
from guardrail.regression import Regression
from guardrail.stage import Stage
from guardrail_calibration.feature_gaps import candidate_layers
from guardrail_calibration.fitting import Probing, can_fit
from guardrail_calibration.rounds import in_rounds
from guardrail_calibration.scorers import SAMPLES, TEMPERATURE
from guardrail_calibration.weights import fit_regression

Sources = dict[tuple[str, str], Seen]
"""By who answered, and by data set."""
Stages = dict[Form, list[Stage]]

_TEXT = ["in_context", "in_question", "near_question", "best_place", "on_topic", "better_sentence"]
_SAMPLED = ["entropy", "confidence", "agreement", "similarity", "key_agreement", "agreement_mass"]
_READ = ["probability", "token_probability", "key_probability", "key_token_probability", "surprise", "key_surprise"]
_CLAIMS = ["unsupported", "invented_numbers", "invented_names"]
_OF_A_PARAGRAPH = ["entropy", "agreement", "similarity", "key_agreement"]
_OF_A_SENTENCE = ["unseen_words", "copied", "stray_number", "position", "new_number", "new_name"]
_BY_MEANING = ["entailment", "contradiction"]
_OBSERVED = ["sentence_probe"]

_HOLDS = (3.0, 20.0, 100.0)  # how firmly each step of a fit is held to the one before
_FIRM_HOLDS = (3.0, 100.0, 1000.0)


@dataclass
class Prefitter:
    corpus: Corpus
    without: str = ""
    """A data set that fits nothing."""
    without_groups: Collection[str] = ()
    with_degraded: bool = True

    @cached_property
    def generic(self) -> Profile:
        """For a model that gives only samples. Its risks are on the scale of the large model's answers."""
        stages = self._brief(self._sampled, _by(self._sampled, "large"), _TEXT + _SAMPLED, Probing())
        prose, paragraphs = _of_form(self._sampled, "sentence", "paragraph"), _of_form(self._sampled, "paragraph")
        steps = [prose, {}, _on(paragraphs, "ragtruth")]
        stages["paragraph"] = _stages(steps, _CLAIMS + _OF_A_PARAGRAPH, Probing(), self._by_text)
        return _profile(stages, Probing(), self._sampled)

    def local(self, size: Size) -> Profile:
        """The large model has too few rows for a state probe, and its weights also learn from the small one's."""
        probing, own = Probing(), _by(self._answers, size)
        answers, sources = _flat(own)
        layers = candidate_layers(self.corpus.benches[size].panel.layers)
        if can_fit(contrasted := [seen for seen in answers if seen.differences]):
            probing.fit_gaps(contrasted, layers)
        if size == "small":
            probing.fit_states(answers, sources)
        signals = [*_TEXT, *_SAMPLED, *_READ, *probing.probes]
        stages = self._brief(own if size == "small" else self._answers, own, signals, probing)
        # The large model hardly ever answers in a sentence unless it is told to.
        general: list[Form] = ["paragraph"] if size == "small" else ["sentence", "paragraph"]
        return _profile(stages | {form: self.generic.stages[form] for form in general}, probing, self._sampled)

    @cached_property
    def observer(self) -> Profile:
        """It learns from the small model's own answers too. The large one's set little more than its scale."""
        corpus, probing = self.corpus, Probing()
        names = [name for size, name in corpus.cells if size == "large"]
        sentences = self._kept("large in sentences", {"squad1": corpus.observed_sentences})
        greedy = self._kept("large", {name: partial(corpus.of_others, name) for name in names}) | sentences
        others = self._kept("large", {name: partial(corpus.of_others, name, variants=True) for name in names})
        others |= sentences | self._kept("phrases", {"written": corpus.observed_phrases}) | self._marked
        brief = _of_form(_by(self._answers, "small") | others, "short", "sentence")
        probing.fit_states(*_flat(brief))
        stages = self._brief(brief, greedy, [*_TEXT, *_READ, "state_probe"], probing, _FIRM_HOLDS)
        paragraphs = _of_form(self._marked, "paragraph")
        fit = self._sentences(paragraphs, _OBSERVED)
        probing = Probing(probing.probes | fit.probes, fit.held_out)
        stages["paragraph"] = _stages([_on(paragraphs, "ragtruth")], _CLAIMS, probing, fit.regression)
        return _profile(stages, probing, self._sampled | others)

    def answers_of(self, size: Size) -> Seen:
        return _flat(_by(self._answers, size))[0]

    def _brief(
        self, sources: Sources, scale: Sources, signals: list[str], probing: Probing, holds: Sequence[float] = _HOLDS
    ) -> Stages:
        """Phrases and single sentences learn together, then apart, and at last take their scale from `scale`."""

        def steps(form: Form) -> list[Sources]:
            return [_of_form(sources, "short", "sentence"), _of_form(sources, form), _of_form(scale, form)]

        return {
            "short": _stages(steps("short"), signals, probing, None, holds),
            "sentence": _stages(steps("sentence"), signals + _CLAIMS, probing, self._by_text, holds),
        }

    @cached_property
    def _by_text(self) -> Regression:
        return self._sentences(self._marked, []).regression

    def _sentences(self, sources: Sources, more: list[str]) -> SentenceFit:
        marks = {name: own for _, data in sources for name, own in self.corpus.paragraph_rows(data)[1].items()}
        return fit_sentences(_flat(sources)[0], marks, _OF_A_SENTENCE + _BY_MEANING + more)

    @cached_property
    def _answers(self) -> Sources:
        def answers(size: Size, name: str) -> Seen:
            degraded = self.corpus.degraded(size) if self.with_degraded and name == "squad1" else []
            return self.corpus.own(size, name) + degraded

        kept = (self._kept(size, {name: partial(answers, size, name)}) for size, name in self.corpus.cells)
        return {key: seen for sources in kept for key, seen in sources.items()}

    @cached_property
    def _marked(self) -> Sources:
        return self._kept("others", {name: partial(self.corpus.paragraphs, name) for name in ("ragtruth", "written")})

    @cached_property
    def _sampled(self) -> Sources:
        marked = {key: [seen for seen in own if seen.evidence.samples] for key, own in self._marked.items()}
        return self._answers | marked | self._kept("large in sentences", {"squad1": self.corpus.sentences})

    def _kept(self, writer: str, data: Mapping[str, Callable[[], Seen]]) -> Sources:
        return {
            (writer, name): [seen for seen in gather() if seen.group not in self.without_groups]
            for name, gather in data.items()
            if family(name) != family(self.without)
        }


def _stages(
    steps: Sequence[Sources],
    signals: list[str],
    probing: Probing,
    sentences: Regression | None,
    holds: Sequence[float] = _HOLDS,
) -> list[Stage]:
    """Each step's rows move the weights of the step before. Feature gaps are one model's own, and join at the last."""
    regression, latest, without_nli = None, [], sentences and sentences.over(_OF_A_SENTENCE)
    for sources, hold in zip(steps, holds, strict=False):
        answers, names = _flat(sources)
        if answers:
            own = [name for name in signals if name != "feature_gaps" or sources is steps[-1]]
            regression = fit_regression(probing.table(answers, own, without_nli), regression, hold, names)
            latest = answers
    assert regression
    stages = in_rounds(Stage(**dict(regression), sentences=without_nli, samples=SAMPLES), latest, probing)
    return [stage.model_copy(update={"sentences": sentences}) for stage in stages]


def _profile(stages: Stages, probing: Probing, sources: Sources) -> Profile:
    """With no threshold yet."""
    answers, _ = _flat(sources)
    exchanges = [seen.evidence.exchange for seen in answers]
    provenance = Provenance(
        model=None,
        template=prompts.BUILT_IN,
        temperature=TEMPERATURE,
        labeller="given labels and reference matching",
        data=prompts.fingerprint([exchange.id for exchange in exchanges]),
        fit_groups=sorted({seen.group for seen in answers}),
    )
    return Profile(fitted_with=provenance, threshold=0, stages=stages, probes=probing.probes)


def _flat(sources: Sources) -> tuple[Seen, list[str]]:
    return [seen for own in sources.values() for seen in own], [str(key) for key, own in sources.items() for _ in own]


def _by(sources: Sources, writer: str) -> Sources:
    return {key: own for key, own in sources.items() if key[0].startswith(writer)}


def _on(sources: Sources, data: str) -> Sources:
    return {key: own for key, own in sources.items() if key[1] == data}


def _of_form(sources: Sources, *forms: Form) -> Sources:
    return {key: [seen for seen in own if seen.form in forms] for key, own in sources.items()}
