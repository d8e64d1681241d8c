"""Fitting a profile to labelled data, and measuring how well a score finds wrong answers."""

from guardrail_calibration.certification import NotCertifiedError
from guardrail_calibration.evaluation import Evaluation, evaluate
from guardrail_calibration.metrics import auroc, prr
from guardrail_calibration.pipeline import calibrate
from guardrail_calibration.readers import read_rows
from guardrail_calibration.scoring import score
from guardrail_calibration.thresholds import select_threshold

__all__ = [
    "Evaluation",
    "NotCertifiedError",
    "auroc",
    "calibrate",
    "evaluate",
    "prr",
    "read_rows",
    "score",
    "select_threshold",
]
