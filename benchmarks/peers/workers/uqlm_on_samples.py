"""UQLM's scorers on samples that were drawn already."""

import sys

from uqlm import BlackBoxUQ

from benchmarks.peers.workers.host import serve

SCORERS = ["cosine_sim", "exact_match", "noncontradiction"]

# It reads contradiction from the first of the NLI model's labels, and these scorers read no other.
scorer = BlackBoxUQ(scorers=SCORERS, use_best=False, nli_model_name=sys.argv[1])


def score(answers: list[str], samples: list[list[str]]) -> list[dict[str, float]]:
    found = scorer.score(answers, samples, show_progress_bars=False).data
    return [{f"uqlm_{name}": -found[name][at] for name in SCORERS} for at in range(len(answers))]


serve(score=score)
