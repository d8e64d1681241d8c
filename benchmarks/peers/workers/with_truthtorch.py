import os
from functools import partial
from typing import Any

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing it fetches a price list

from TruthTorchLM import generate_with_truth_value, truth_methods

from benchmarks.peers.workers.host import MAX_TOKENS, TEMPERATURE, Host, Messages

GREEDY = [truth_methods.Confidence()]
SAMPLED = [truth_methods.Entropy(), truth_methods.MatrixDegreeUncertainty(method_for_similarity="jaccard")]

host = Host()


def estimate(methods: list[Any], messages: Messages, question: str) -> tuple[str, dict[str, float]]:
    found = generate_with_truth_value(
        host.network,
        messages,
        question,
        methods,
        host.tokenizer,
        max_new_tokens=MAX_TOKENS,
        do_sample=False,
        temperature=TEMPERATURE,
    )
    values = zip(methods, found["unnormalized_truth_values"], strict=True)
    return found["generated_text"], {type(method).__name__: -value for method, value in values}


SETUPS = {
    "no samples": GREEDY,
    "5 samples": SAMPLED,
    "entropy from 10": [truth_methods.Entropy(number_of_generations=10)],
}
host.serve({name: partial(estimate, methods) for name, methods in SETUPS.items()})
