"""The methods' names, and how many labels they get."""

METHODS = {
    "perplexity": "Perplexity",
    "sequence_logprob": "Sequence log-probability",
    "confidence": "Confidence",
    "entropy": "Entropy",
    "resolution_ratio": "Resolution ratio",
    "semantic_entropy": "Semantic entropy",
    "sar": "SAR",
    "saplma": "SAPLMA",
    "lookback_lens": "LookBackLens",
    "feature_gaps": "Feature gaps",
}
LABELS = 256
FEWER_LABELS = (64, 128)
