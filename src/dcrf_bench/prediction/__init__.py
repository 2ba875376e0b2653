"""Audio in, pitch out: the shipped models, or a study's, on the user's own recordings."""

from dcrf_bench.prediction.predicting import predict, predict_live

__all__ = ["predict", "predict_live"]
