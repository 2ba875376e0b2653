"""What is said about made-up measurements."""

import pytest

from dcrf_bench.benchmarks import page, targets
from dcrf_bench.benchmarks.cases import Case, Work
from dcrf_bench.benchmarks.record import Measurement, Run

THETA, VITERBI = Case(Work.THETA, 8, 500, 207), Case(Work.VITERBI, 8, 500, 207)
CONDITIONS = {
    **dict.fromkeys(["command", "date", "commit", "processor", "gpu", "backend"], ""),
    **dict.fromkeys(["run_seconds", "target_limit_seconds", "memory_limit_bytes"], 1),
    **{"threads": 2, "versions": {}, "busy_cores": 0, "sweep_limit_seconds": None},
}


def timed(case, name, seconds, megabytes=10):
    return Measurement(case, name, "", 3, seconds, (seconds, seconds), megabytes * 10**6)


def run_of(case, seconds, device="cpu"):
    measurements = [timed(case, name, value) for name, value in seconds.items()]
    return Run(CONDITIONS | {"device": device}, {}, measurements)


@pytest.mark.parametrize(
    ("device", "peer", "seconds", "ending"),
    [
        ("cpu", "Algorithm 1", 61, "61.0× as fast | 60× | yes |"),
        ("cpu", "Algorithm 1", 55, "55.0× as fast | 60× | **no** |"),
        ("cuda", "Algorithm 1", 55, "55.0× as fast | 50× | yes |"),
        ("cuda", "dynamax", 2, "2.00× as fast | none | – |"),
        ("cpu", "six torch.mm", 0.9, "1.11× their time | at most 1.25× | yes |"),
        ("cpu", "six torch.mm", 0.5, "2.00× their time | at most 1.25× | **no** |"),
    ],
)
def test_a_target_is_judged_for_the_device(device, peer, seconds, ending):
    assert ending in page.summary(run_of(THETA, {"dcrf-bench": 1, peer: seconds}, device))


@pytest.mark.parametrize(
    ("peers", "met"),
    [
        ({"librosa": 11, "dynamax": 30, "pytorch-crf": 20}, True),
        ({"librosa": 11, "dynamax": 9, "pytorch-crf": 20}, False),
        ({"librosa": 11, "pytorch-crf": 20}, None),
        ({"librosa": 9}, False),
    ],
)
def test_viterbi_must_beat_the_fastest_of_all_three(peers, met):
    target = next(target for target in targets.TARGETS if target.case == VITERBI)
    assert targets.judge(target, run_of(VITERBI, {"dcrf-bench": 1} | peers)).met is met


@pytest.mark.parametrize(
    ("seconds", "megabytes", "met"), [(10, 100, "yes"), (13, 100, "**no**"), (10, 130, "**no**")]
)
def test_time_and_memory_must_both_be_linear(seconds, megabytes, met):
    run = run_of(THETA, {"dcrf-bench": 1})
    run.measurements.append(timed(targets.lengthened(THETA), "dcrf-bench", seconds, megabytes))
    assert f"{seconds}.0× | {megabytes // 10}.0× | at most 12× | {met} |" in page.summary(run)


def test_losses_name_the_best_peer_and_never_the_yardstick():
    run = run_of(THETA, {"dcrf-bench": 0.006, "six torch.mm": 0.001, "dynamax": 0.004})
    run.measurements += [
        timed(THETA, "Algorithm 1", 0.005, megabytes=4),
        timed(VITERBI, "dcrf-bench", 1),
        timed(VITERBI, "librosa", 2),
        Measurement(VITERBI, "dynamax", skipped="would pass the time limit"),
    ]
    assert page.losses_in_time(run) == [
        "Θ at 8 × 500 × 207: dynamax is 1.50× as fast (4.00 ms against 6.00 ms)."
    ]
    assert page.losses_in_memory(run) == [
        "Θ at 8 × 500 × 207: Algorithm 1 needs 4.0 MB against 10.0 MB."
    ]


@pytest.mark.parametrize(
    ("limit_seconds", "limit_bytes", "reason"),
    [
        (12, 12e8, ""),
        (10, 12e8, "would pass the time limit"),
        (12, 9e8, "would pass the memory limit"),
    ],
)
def test_a_peer_is_spared_a_size_that_its_trend_puts_over_a_limit(
    limit_seconds, limit_bytes, reason
):
    small, middle, large = (Case(Work.NLL, 1, frames, 5) for frames in (1, 10, 100))
    earlier = [timed(small, "peer", 1.1, 10), timed(middle, "peer", 2.0, 100)]  # then 11 s, 1 GB
    assert targets.reason_to_skip(large, earlier, limit_seconds, limit_bytes) == reason
    assert targets.reason_to_skip(large, [Measurement(small, "peer", skipped="yes")], 99, 1e12)
