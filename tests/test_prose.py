"""Answers as real chains write them: sentences, paragraphs, citations and other languages."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Guard
from guardrail.testing import ScriptedModel

QUESTION = "When was the lighthouse built?"
CONTEXTS = [
    "The lighthouse was built in 1874 by Thomas Stevenson. It was automated in 1987.",
    "The tower is 31.5 metres high, cost £12,500 and draws 1.2 million visitors. Open at 9:00, three days a week.",
]
WORDINGS = [
    "The lighthouse was built in 1874.",
    "It was built in 1874.",
    "Construction was completed in 1874.",
    "1874 is the year in which it went up.",
    "According to the context, the lighthouse dates from 1874.",
    "Thomas Stevenson built it in 1874.",
    "In 1874.",
    "They erected the tower back in 1874 [1].",
    "The answer is **1874**.",
    "Its year of construction is 1874, long before it was automated in 1987.",
]


def check(answer, samples=("1874",), question=QUESTION, contexts=CONTEXTS):
    return Guard(ScriptedModel({question: list(samples)})).check(question, contexts, answer)


@pytest.mark.parametrize("samples", [["1874"], ["1874", "in 1874"], WORDINGS])
@pytest.mark.parametrize("answer", WORDINGS)
def test_ten_wordings_of_one_fact_agree_and_one_changed_number_does_not(answer, samples):
    same = check(answer, samples)
    assert same.action == "answer"
    assert same.signals["agreement"] >= 0.5
    assert check(answer.replace("1874", "1875"), samples).withheld


def test_wordings_count_as_one_answer():
    assert check(WORDINGS[0], WORDINGS).signals["entropy"] == 0
    assert check("It was built in 1987.", WORDINGS[:-1]).signals["dissent"] == 1


@given(st.integers(1000, 2999).filter(lambda year: year != 1874), st.sampled_from(WORDINGS[:-1]))
def test_no_other_year_passes(year, wording):
    assert check(wording.replace("1874", str(year))).withheld


@pytest.mark.parametrize(
    ("detail", "doubt"),
    [
        ("The tower is 31.5 metres high, and cost 12500 pounds.", None),
        ("Some 1,200,000 people come, from 9 am, on 3 days a week.", None),
        ("Key Points:\n1. Stevenson designed it.\n2. It now runs by itself.", None),
        ("Stevenson's tower is tall [1][2], as passage 2 says (Source 1).", None),
        ("Read it with `rows[0]`.", "number"),
        ("The tower is 35.1 metres high.", "number"),
        ("It draws 1.2 billion visitors.", "number"),
        ("It was designed by Thomas Telford.", "name"),
        ("The tower is tall [3].", "cites a document"),
        ("The tower is tall [1, 7].", "cites a document"),
        ("The tower is tall (Source 0).", "cites a document"),
    ],
)
def test_every_sentence_of_a_paragraph_is_checked(detail, doubt):
    verdict = check(f"The lighthouse was built in 1874, and has guided ships ever since.\n{detail}")
    assert verdict.withheld == bool(doubt)
    assert (doubt or "within") in verdict.reason


def test_a_sum_that_the_samples_work_out_is_no_invented_number():
    answer, context = "Two tickets cost 36 pounds. Each ticket costs 18 pounds.", "Each ticket costs 18 pounds."
    verdicts = [check(answer, [sample], "What do two tickets cost?", context) for sample in ("36 pounds", "18 pounds")]
    assert [verdict.action for verdict in verdicts] == ["answer", "abstain"]


def test_samples_that_all_differ_prefer_no_other_answer():
    assert check(WORDINGS[0], ["1901", "1902", "1903", "1904"] * 3).signals["dissent"] < 0.5


def test_markers_on_a_short_answer_are_not_claims():
    assert check("1874 [1]", ["1874 [2]", "1874"]).signals["agreement"] == 1
    assert check("1874 [17]", contexts=["[17] It was built in 1874."]).action == "answer"


@pytest.mark.parametrize(
    ("question", "context", "sample", "right", "wrong"),
    [
        (
            "Who built it?",
            "Smith built it in 1874, and Jones ran it.",
            "In 1874 Smith built it.",
            "Smith built it in 1874.",
            "Jones built it in 1874.",
        ),
        (
            "How long is the warranty?",
            "2 years, or 2 weeks on parts.",
            "2 years",
            "It lasts two years.",
            "It lasts 2 weeks.",
        ),
        ("What is the fee?", "It is $50 or €50.", "$50", "The fee is 50 USD.", "The fee is €50."),
        (
            "When is it due?",
            "2024-03-15, not in April.",
            "March 15",
            "It is due on March 15.",
            "It is due on April 15.",
        ),
        ("When does it close?", "5pm", "5 pm", "It closes at 5:00 PM.", "It closes at 5 am."),
        ("Which version?", "3.11.2, not 3.2.11", "3.11.2", "You need 3.11.2.", "You need 3.2.11."),
        ("Is shipping free?", "It is free.", "Yes", "Shipping is free, with no minimum.", "Shipping is charged."),
        (
            "Is the Basic plan or the Pro plan cheaper?",
            "Basic",
            "Basic",
            "Basic is cheaper.",
            "Pro is cheaper than Basic.",
        ),
        ("Are pets allowed?", "Pets are not allowed.", "No", "Pets aren't allowed on board.", "Yes, pets are allowed."),
        ("Is it refundable?", "It is refundable.", "Yes", "The ticket is refundable.", "The ticket is not refundable."),
        (
            "Is Bonn or Ulm older?",
            "Bonn is older than Ulm.",
            "Bonn",
            "Bonn is older than Ulm.",
            "Ulm is older than Bonn.",
        ),
        (
            "How long is the trial?",
            "The trial is 2 weeks, the term 3.",
            "two weeks",
            "It lasts 2 weeks.",
            "It lasts three weeks.",
        ),
        (
            "Wie viele Einwohner hat Bonn?",
            "Bonn hat 330.000 Einwohner, Ulm 130.000.",
            "330000",
            "Die Stadt ist die Heimat für 330.000 Menschen.",
            "Bonn hat 130.000 Einwohner.",
        ),
        (
            "哪条河流经波恩？",
            "莱茵河流经波恩。多瑙河流经乌尔姆。",
            "莱茵河",
            "流经波恩的河是莱茵河。",
            "流经波恩的河是多瑙河。",
        ),
        (
            "ボンを流れる川は？",
            "ライン川はボンを流れる。ドナウ川はウルムを流れる。",
            "ライン川",
            "ボンを流れるのはライン川です。",
            "ボンを流れるのはドナウ川です。",
        ),
    ],
)
def test_the_fact_decides_and_not_the_words_around_it(question, context, sample, right, wrong):
    assert [check(answer, [sample], question, context).action for answer in (right, wrong)] == ["answer", "abstain"]


@pytest.mark.parametrize(
    ("context", "present", "absent"),
    [
        ("上海是中国最大的城市，水很多。", "上海", "海上"),
        ("上海是中国最大的城市，水很多。", "水", "火"),
        ("กรุงเทพเป็นเมืองหลวงของประเทศไทย", "กรุงเทพ", "ลาว"),
        ("서울은 한국의 수도입니다", "서울", "부산"),
    ],
)
def test_overlap_needs_no_spaces(context, present, absent):
    assert [check(text, [text], "?", context).signals["in_context"] for text in (present, absent)] == [1, 0]


@pytest.mark.parametrize(
    "reply",
    [
        "Es tut mir leid, das weiß ich nicht.",
        "Der Kontext enthält dazu keine Informationen.",
        "Désolé, je ne sais pas.",
        "Le contexte ne précise pas cette date.",
        "Lo siento, pero no tengo suficiente información.",
        "No lo sé.",
        "Desculpe, não sei.",
        "Mi dispiace, non lo so.",
        "Dat weet ik niet.",
        "Niestety nie wiem.",
        "К сожалению, я не знаю.",
        "Üzgünüm, bilmiyorum.",
        "Maaf, saya tidak tahu.",
        "Xin lỗi, tôi không biết.",
        "آسف، لا أعرف.",
        "मुझे नहीं पता।",
        "抱歉，我不知道。",
        "根据提供的信息，无法确定。",
        "申し訳ありませんが、わかりません。",
        "죄송합니다, 잘 모르겠습니다.",
        "ขออภัย ไม่ทราบ",
        "你指的是哪座灯塔？",
    ],
)
def test_declining_is_heard_in_any_major_language(reply):
    assert check(reply, [reply]).status == "declined"
    assert check("1874", [reply]).status == "failed"


@pytest.mark.parametrize(
    "reply", ["Ich weiß es nicht, aber vielleicht 1874.", "我不确定，可能是1874年。", "No lo sé, quizás en 1874."]
)
def test_a_guess_is_withheld_in_any_of_them(reply):
    assert check(reply).withheld


@pytest.mark.parametrize(
    "reply", ["No se permiten perros.", "Hunde sind nicht erlaubt.", "车上没有厕所。", "Non è aperto."]
)
def test_a_negative_answer_is_not_declining(reply):
    assert check(reply, [reply], "?", reply).signals["agreement"] == 1


@pytest.mark.parametrize(
    "reply",
    [
        "It was built in 1987, would you like to know more?",
        "It was built in 1987 even if the context does not mention it.",
        "It was built in 1987, although the context does not specify why.",
        "It was closed because there was insufficient information to run it.",
        "It stores no information about ships.",
        "If the year cannot be determined, it counts as 1987.",
    ],
)
def test_an_answer_with_the_words_of_declining_in_it_is_scored(reply):
    assert check(reply).risk > 0.5


@pytest.mark.parametrize(
    "reply",
    [
        "I did not find any information on it.",
        "I wasn't able to find that.",
        "The search results do not mention it.",
        "No relevant documents found.",
        "To help you, which lighthouse do you mean?",
    ],
)
def test_an_agents_ways_of_declining(reply):
    assert check(reply, [reply]).status == "declined"


@pytest.mark.parametrize(
    "altered",
    [
        "Revenue fell by 4 percent in the north.",
        "Revenue rose by 9 percent in the north.",
        "Tablets must be taken before meals.",
        "Refunds are not issued for gift cards.",
    ],
)
def test_a_copied_sentence_with_its_meaning_changed_is_caught_with_no_model(altered):
    told = [
        "Revenue rose by 4 percent in the north.",
        "Costs fell by 9 percent in the south.",
        "Tablets must be taken after meals.",
        "Refunds are issued for gift cards.",
    ]
    faithful, wrong = (
        Guard().check("What is new?", " ".join(told), f"{told[1]} {last}") for last in (told[0], altered)
    )
    assert (faithful.action, wrong.action) == ("answer", "abstain")
    assert wrong.response[wrong.sentences[1].start : wrong.sentences[1].end] == altered
    assert wrong.sentences[1].risk > 10 * wrong.sentences[0].risk


@given(st.lists(st.sampled_from([*WORDINGS, "- 它建于1874年。", "\n\n", "<think>Hm.</think>"]), min_size=1, max_size=6))
def test_the_sentences_lie_in_order_in_the_response_and_make_up_its_risk(parts):
    verdict = check(" ".join([*parts, WORDINGS[0]]))
    offsets = [offset for sentence in verdict.sentences for offset in (sentence.start, sentence.end)]
    assert offsets == sorted(offsets)
    assert offsets[-1] == len(verdict.response)
    assert 1 - math.prod(1 - sentence.risk for sentence in verdict.sentences) == pytest.approx(verdict.risk)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Wer hat den Leuchtturm gebaut?", "Der Leuchtturm wurde von Thomas Stevenson gebaut."),
        ("灯塔是哪一年建成的？", "灯塔建于1874年。"),
    ],
)
def test_an_answer_is_not_withheld_for_its_language(question, answer):
    assert check(answer, [answer], question).action == "answer"
