import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import UsageError, answer_stats, normalise

answers = st.lists(st.sampled_from(["Rhine", "the Rhine.", "Elbe", "1.5", "15", "", "I don't know"]), min_size=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Rhine.", "rhine"),
        ("12,500", "12500"),
        ("1,234,567.89", "1234567.89"),
        ("**Paris**", "paris"),
        ("the U.S.A.", "usa"),
        ("−3", "-3"),
        ("１２３", "123"),
        ("莱茵河。", "莱茵河"),
        ("«Рейн»", "рейн"),
        ("Straße", "strasse"),
        ("A", "a"),
    ],
)
def test_normalising_drops_form(text, expected):
    assert normalise(text) == expected


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1.5", "15"),
        ("1,5", "15"),
        ("0,500", "500"),
        (".5", "5"),
        ("-3", "3"),
        ("-$3", "$3"),
        ("2-3", "23"),
        ("1/2", "12"),
        ("10²", "102"),
        ("5%", "5"),
        ("$5", "€5"),
        ("<5", ">5"),
        ("C++", "C"),
        ("C#", "C"),
        ("vitamin A", "vitamin"),
        ("काम", "कम"),
        ("北京", "上海"),
        ("año", "ano"),
    ],
)
def test_normalising_keeps_meaning(one, other):
    assert normalise(one) != normalise(other)


@given(st.integers(-(10**15), 10**15))
def test_an_integer_is_itself_with_any_grouping(number):
    assert normalise(f"{number:,}.") == str(number)


def test_the_papers_worked_value():
    stats = answer_stats(["Rhine", "the Rhine.", "Elbe", "Main", "Oder"], ["v", "w", "x", "y", "z"])
    assert stats.confidence == 0.4
    assert stats.entropy == pytest.approx(1.332, abs=1e-3)
    assert stats.baseline_entropy == pytest.approx(math.log(5))
    assert stats.resolution_ratio == pytest.approx(1 - 1.332 / math.log(5), abs=1e-3)


def test_a_model_that_knew_the_answer_has_nothing_to_resolve():
    assert answer_stats(["Rhine"] * 3, ["Rhine"] * 3).resolution_ratio == 0


@pytest.mark.parametrize("silence", ["", " . ", "I don't know.", "Sorry, I can't help with that.", "Which river?"])
def test_silence_is_not_agreement(silence):
    stats = answer_stats([silence] * 4, [silence] * 4)
    assert (stats.confidence, stats.baseline_entropy, stats.resolution_ratio) == (0, None, None)
    assert stats.entropy == pytest.approx(math.log(4))


@given(answers, answers)
def test_figures_stay_in_range_and_ignore_order(samples, baseline):
    stats = answer_stats(samples, baseline)
    assert 0 <= stats.entropy <= math.log(len(samples)) + 1e-9
    assert 0 <= stats.confidence <= 1
    assert 0 <= (stats.resolution_ratio or 0) <= 1
    assert stats == answer_stats(samples[::-1], baseline[::-1])


@pytest.mark.parametrize("samples", [[], "Rhine"])
def test_samples_must_be_a_list(samples):
    with pytest.raises(UsageError, match="lists of sampled answers"):
        answer_stats(samples)
