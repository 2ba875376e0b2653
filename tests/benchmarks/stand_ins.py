"""Peers that misbehave. Each is imported by name in a process of its own."""

import time

import numpy as np

from dcrf_bench.benchmarks import ours


def transposing(problem, device):
    call = ours.nll(problem, device)
    return lambda: (results := call()) | {"to_transitions": results["to_transitions"].T}


def endless(problem, device):
    return lambda: time.sleep(600 if problem.scores.shape[1] > 10 else 0) or {}


def greedy(problem, device):
    def call():
        if problem.scores.shape[1] > 10:
            held = np.ones(200_000_000, np.uint8)
            time.sleep(600)
            return held
        return None

    return call


def wasteful(problem, device):
    """Right, after filling and freeing 1 MB a frame in pieces that malloc would like to reuse."""
    honest = ours.nll(problem, device)

    def call():
        pieces = [np.ones(100_000, np.uint8) for _ in range(10 * problem.scores.shape[1])]
        del pieces
        return honest()

    return call


def broken(problem, device):
    raise ZeroDivisionError("a fault of its own")
