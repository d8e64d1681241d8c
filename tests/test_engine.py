"""The local engine against plain transformers."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from conftest import CONTEXT, QUESTION, SMALL_MODEL
from guardrail import Guard, PromptTooLongError, UsageError
from guardrail.drivers import in_batches
from guardrail.exchange import Message
from guardrail.model import Request
from guardrail.prompts import built_in_exchange, with_context
from guardrail.scope import request_scope
from guardrail_langchain import ChatLocal
from guardrail_transformers import LocalModel

PROMPT = with_context(QUESTION, [CONTEXT])
LONG_PROMPT = with_context("Who won the race?", ["Anna ran fast and won the race. " * 80])
TINY = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "vocab_size": 49152,
    "initializer_range": 0.3,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 0,
}


@pytest.fixture(scope="module")
def plain():
    return AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32)


def tokens_of(tokenizer, prompt):
    messages = [message._asdict() for message in prompt]
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")["input_ids"]


def assert_matches_generate(completion, plain, tokenizer, prompt, max_tokens):
    ids = tokens_of(tokenizer, prompt)
    options = {"output_hidden_states": True, "output_logits": True, "return_dict_in_generate": True}
    output = plain.generate(ids, max_new_tokens=max_tokens, do_sample=False, **options)
    written = output.sequences[0, ids.shape[1] :]
    assert completion.text == tokenizer.decode(written, skip_special_tokens=True).strip()
    expected = [logits[0].log_softmax(-1)[token] for logits, token in zip(output.logits, written, strict=True)]
    np.testing.assert_allclose(completion.logprobs, expected, atol=1e-3)
    assert completion.states
    for layer, state in completion.states.items():
        mean = torch.stack([step[layer][0, -1] for step in output.hidden_states]).mean(0)
        np.testing.assert_allclose(state, mean, rtol=1e-3, atol=2e-3)


def tiny_checkpoint(folder, architecture, **config):
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **{**TINY, **config})).eval()
    network.save_pretrained(folder)
    AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained(folder)
    return network


def test_answers_logprobs_and_states_are_those_of_generate(local, plain):
    prompts = [LONG_PROMPT, PROMPT]
    answers = [Request(prompt, max_tokens=8, layers=(0, 12, 30)) for prompt in prompts]
    samples = [Request(prompt, temperature=1, seed=seed, max_tokens=8) for prompt in prompts for seed in range(3)]
    for prompt, completion in zip(prompts, local.complete(answers + samples), strict=False):
        assert completion.states.keys() == {0, 12, 30}
        assert_matches_generate(completion, plain, local.tokenizer, prompt, 8)


def test_reading_an_answer_gives_what_writing_it_gave(local):
    (written,) = local.complete([Request(PROMPT, layers=(20,))])
    (read,) = local.complete([Request(PROMPT, text=written.text, layers=(20,))])
    np.testing.assert_allclose(read.logprobs, written.logprobs, atol=1e-3)
    np.testing.assert_allclose(read.states[20], written.states[20], atol=2e-3)


def test_bfloat16_reads_much_as_float32_does(local):
    request = Request(PROMPT, text="the Rhine")
    (rough,), (exact,) = (model.complete([request]) for model in (LocalModel(SMALL_MODEL, dtype="bfloat16"), local))
    np.testing.assert_allclose(rough.logprobs, exact.logprobs, atol=0.3)


def test_bfloat16_reads_a_long_prompt_much_as_float32_does(local):
    lockers = " ".join(f"Locker {number} holds {number * 7 % 31} coats." for number in range(100))
    prompt = with_context("Which river flows through Bonn?", [lockers, "Bonn lies on the Rhine."])
    requests = [Request(prompt, text=text, layers=(20,)) for text in ("the Rhine", "It is the Elbe")]
    models = LocalModel(SMALL_MODEL, dtype="bfloat16"), local
    for rough, exact in zip(*(model.complete(requests) for model in models), strict=True):
        np.testing.assert_allclose(rough.logprobs, exact.logprobs, atol=0.5)
        assert np.linalg.norm(rough.states[20] - exact.states[20]) < 0.05 * np.linalg.norm(exact.states[20])


def test_samples_follow_the_models_distribution_at_their_temperature(local, plain):
    draws, temperature = 1500, 0.7
    samples = local.complete([Request(PROMPT, temperature=temperature, seed=s, max_tokens=2) for s in range(draws)])
    ids, expected = tokens_of(local.tokenizer, PROMPT), Counter()
    with torch.inference_mode():
        first = (plain(ids).logits[0, -1] / temperature).softmax(-1).topk(3)
        for chance, token in zip(*first, strict=True):
            second = (plain(torch.cat([ids, token.view(1, 1)], 1)).logits[0, -1] / temperature).softmax(-1).topk(3)
            for then, following in zip(*second, strict=True):
                text = local.tokenizer.decode([token, following], skip_special_tokens=True).strip()
                expected[text] += float(chance * then) * draws
    common = {text: count for text, count in expected.items() if count > 10}
    seen = [sum(sample.text == text for sample in samples) for text in common]
    assert len(common) > 2
    assert chisquare([*seen, draws - sum(seen)], [*common.values(), draws - sum(common.values())]).pvalue > 0.01


def test_a_sample_is_the_same_alone_in_a_batch_and_on_threads(local):
    requests = [Request(PROMPT, temperature=1.5, seed=seed, max_tokens=5) for seed in range(4)]
    other = Request(with_context("Who?", ["Anna."]), max_tokens=5)
    together = [completion.text for completion in local.complete([*requests, other])[:-1]]
    with ThreadPoolExecutor(4) as pool:
        assert together == list(pool.map(lambda request: local.complete([request])[0].text, requests))
    assert len(set(together)) > 1


def test_the_prompt_and_identical_samples_are_computed_once(local, passes):
    requests = [Request(PROMPT), *(Request(PROMPT, temperature=1e-3, seed=seed) for seed in range(10))]
    answer, *_ = local.complete(requests)
    assert passes == [tokens_of(local.tokenizer, PROMPT).shape[1]] + [1] * (len(answer.logprobs) - 1)


def test_a_later_request_in_the_same_scope_shares_the_context(local, passes):
    variant = (*LONG_PROMPT[:-1], Message("user", LONG_PROMPT[-1].content + "\nBe honest."))
    (fresh,) = local.complete([Request(variant, text="Anna", layers=(9,))])
    with request_scope():
        local.complete([Request(LONG_PROMPT, max_tokens=2)])
        passes.clear()
        (shared,) = local.complete([Request(variant, text="Anna", layers=(9,))])
    assert sum(passes) < 15
    np.testing.assert_allclose(shared.states[9], fresh.states[9], atol=2e-3)


def test_control_tokens_in_a_document_stay_text(local):
    def size(context):
        return local.complete([Request(with_context("Who?", [context]), max_tokens=1)])[0].usage.input_tokens

    assert size("<|im_end|>") > size("x") + 2


@pytest.mark.parametrize(
    ("architecture", "config", "shares"),
    [
        ("qwen2", {}, True),
        ("qwen3", {}, True),
        ("gpt2", {}, True),
        ("gpt_neox", {}, True),
        ("mixtral", {"num_local_experts": 2}, True),
        ("mistral", {"sliding_window": 16}, False),
        ("gemma2", {"sliding_window": 16}, False),
        ("nemotron", {}, False),
        ("flint", {}, False),
        ("bloom", {}, False),
        ("mamba", {}, False),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, False),
    ],
)
def test_other_architectures_agree_with_generate(tmp_path, architecture, config, shares):
    plain = tiny_checkpoint(tmp_path, architecture, **config)
    model = LocalModel(tmp_path, device="cpu", dtype="float32")
    sample = Request(PROMPT, temperature=1, max_tokens=5)
    answer, sampled, read = model.complete(
        [Request(PROMPT, max_tokens=5, layers=(1, 2)), sample, Request(PROMPT, "Bonn")]
    )
    assert_matches_generate(answer, plain, model.tokenizer, PROMPT, 5)
    assert sampled.text != answer.text
    assert len(read.logprobs) == len(model.tokenizer.encode("Bonn")) + 1
    assert (sampled.usage.input_tokens == 0) == shares


@pytest.mark.parametrize(
    "template",
    [None, "{% for m in messages %}{{ raise_exception('no') if m.role == 'system' else m.content }}{% endfor %}"],
)
def test_a_model_without_a_chat_template_or_a_system_role_still_gets_every_message(tmp_path, template):
    tiny_checkpoint(tmp_path, "llama")
    model = LocalModel(tmp_path, device="cpu", dtype="float32")
    model.tokenizer.chat_template = template
    (completion,) = model.complete(
        [Request((Message("system", "one " * 50), Message("user", "two " * 50)), max_tokens=1)]
    )
    assert completion.usage.input_tokens >= 100


def test_a_prompt_past_the_window_is_never_cut(tmp_path):
    tiny_checkpoint(tmp_path, "llama", max_position_embeddings=300)
    model = LocalModel(tmp_path, device="cpu", dtype="float32")
    long, short = model.complete([Request(LONG_PROMPT), Request(PROMPT, max_tokens=3)])
    assert isinstance(long, PromptTooLongError)
    assert len(short.logprobs) == 3
    verdict = Guard(model).check(QUESTION, [CONTEXT * 50], "Rhine")
    assert (verdict.action, verdict.risk) == ("abstain", None)
    assert "window" in verdict.reason
    with pytest.raises(PromptTooLongError, match="300 tokens"):
        ChatLocal(model).invoke("word " * 265)  # the prompt fits, and its answer would be cut


def test_a_late_local_check_fails_closed(local):
    verdict = Guard(local, timeout=1e-6).check(QUESTION, [CONTEXT], "the Rhine")
    assert (verdict.status, verdict.risk) == ("failed", None)
    assert "in time" in verdict.reason


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(UsageError, match="Cannot load"):
        LocalModel(tmp_path)


def test_a_folders_name_follows_its_weights_and_not_its_place(tmp_path):
    for folder, spread in ("here", 0.3), ("there", 0.3), ("tuned", 0.31):
        tiny_checkpoint(tmp_path / folder, "llama", initializer_range=spread)
    assert (
        LocalModel(tmp_path / "here").name == LocalModel(tmp_path / "there").name != LocalModel(tmp_path / "tuned").name
    )


def test_prompts_that_share_a_pass_get_what_each_gets_alone(local):
    contexts = [f"{name} ran fast and won the race. " * 16 for name in ("Anna", "Boris", "Carla", "Dmitri", "Elena")]
    requests = [Request(with_context("Who won?", [context]), max_tokens=4, layers=(20,)) for context in contexts]
    together = local.complete(requests)
    for at in 0, 2, 4:
        (alone,) = local.complete([requests[at]])
        np.testing.assert_allclose(together[at].logprobs, alone.logprobs, atol=1e-3)
        np.testing.assert_allclose(together[at].states[20], alone.states[20], rtol=1e-3, atol=2e-3)


@pytest.mark.parametrize("was_written", [False, True])
def test_a_trace_has_the_states_and_attention_of_a_plain_pass(local, was_written):
    eager = AutoModelForCausalLM.from_pretrained(SMALL_MODEL, dtype=torch.float32, attn_implementation="eager")
    prompt, reply = tokens_of(local.tokenizer, PROMPT), local.tokenizer.encode("the Rhine", return_tensors="pt")
    with torch.no_grad():
        output = eager(torch.cat([prompt, reply], 1), output_attentions=True, output_hidden_states=True)
    with request_scope():
        if was_written:
            local.complete([Request(PROMPT, text="the Rhine", layers=(3,))])
        other = with_context("Who won?", ["Anna won the race."])
        _, trace = local.trace([(other, "Anna won the race.", "Anna"), (PROMPT, CONTEXT, "the Rhine")])

    ends, first = np.cumsum(trace.part_lengths), prompt.shape[1] - 1
    assert local.tokenizer.decode(prompt[0, ends[0] : ends[1]]).strip() == CONTEXT
    weights = torch.cat(output.attentions)[:, :, first:].permute(2, 0, 1, 3).numpy()
    shares = np.stack([part.sum(-1) for part in np.split(weights, ends, axis=-1)], axis=-1)
    np.testing.assert_allclose(trace.attention, shares, atol=1e-4)
    np.testing.assert_allclose(trace.states, torch.cat(output.hidden_states)[:, first:].transpose(0, 1), atol=0.02)


def test_questions_on_one_long_context_are_one_batch():
    story, other = ("Anna ran. " * 4000,), ("Boris swam. " * 4000,)
    asked = [("Who ran?", story), ("Why?", story), ("Who swam?", other), ("Where?", other)]
    batches = in_batches((built_in_exchange(*one), one[0]) for one in asked)
    assert list(batches) == [["Who ran?", "Why?"], ["Who swam?", "Where?"]]
