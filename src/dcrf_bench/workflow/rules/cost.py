"""Measure what a trained system takes to go from audio to its answer, on one CPU core."""

import statistics
import time

import torch

from dcrf_bench.common import memory
from dcrf_bench.results.weights import load_system
from dcrf_bench.workflow.jobs import CostJob, divergence

REPEATS = 5
CPU = torch.device("cpu")


def run(job: CostJob) -> None:
    if divergence(job.weights):
        job.finish({})
        return
    memory.make_measurable()
    torch.set_num_threads(1)
    system = load_system(job.weights, job.settings)
    seconds, transform, decode = job.task.evaluation.timed_steps(system, job.settings, job.song)
    decode()  # compiles
    _, peak = memory.with_peak(decode, CPU)
    costs = {"audio_seconds": seconds, "decoding_megabytes": peak and peak / 1e6}
    for name, step in (("transform", transform), ("decoding", decode)):
        times = []
        for _ in range(REPEATS):
            began = time.process_time()
            step()
            times.append(time.process_time() - began)
        costs[f"{name}_real_time_factor"] = statistics.median(times) / seconds
    job.finish(costs)
