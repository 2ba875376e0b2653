"""A trained model on the user's own recording."""

from dcrf_bench.prediction.transcribing import predict

__all__ = ["predict"]
