"""Fitting a profile to labelled data, and measuring how well a score finds wrong answers."""

from guardrail_calibration.certification import NotCertifiedError
from guardrail_calibration.metrics import auroc, prr
from guardrail_calibration.pipeline import calibrate
from guardrail_calibration.readers import read_rows
from guardrail_calibration.thresholds import select_threshold

__all__ = ["NotCertifiedError", "auroc", "calibrate", "prr", "read_rows", "select_threshold"]
