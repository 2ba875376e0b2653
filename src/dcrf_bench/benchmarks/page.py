"""This module writes a run as Markdown, with the cases in which a peer beats the layer."""

from collections.abc import Iterable, Sequence

from dcrf_bench.benchmarks import targets
from dcrf_bench.benchmarks.cases import Case, Work
from dcrf_bench.benchmarks.contestants import CONTESTANTS, OURS
from dcrf_bench.benchmarks.record import Measurement, Run
from dcrf_bench.benchmarks.targets import Target

FILE = "README.md"
RESOLUTION_BYTES = 1_000_000  # the kernel counts resident pages in batches
_MET = {True: "yes", False: "**no**", None: "–"}


def summary(run: Run) -> str:
    """Return the part of the page that the command prints."""
    header = "Work", "Size", "Regime", "Layer", "Against", "Peer", "Result", "Target", "Met"
    growth = "Work", "Sizes", "Time", "Memory", "Target", "Met"
    parts = [
        "## Targets",
        "Sizes are batch × frames × states, in float32. Times are medians.",
        _table(
            header,
            (
                _target_row(target, run)
                for target in targets.TARGETS
                if targets.was_tried(target, run)
            ),
        ),
        f"## At {targets.LONGER} times the length",
        _table(growth, (_growth_row(case, run) for case in targets.LINEAR)),
        "## Where the layer loses",
        "In time:",
        _bullets(losses_in_time(run) or ["In no case that was measured."]),
        f"In peak memory, by more than {megabytes(RESOLUTION_BYTES)}:",
        _bullets(losses_in_memory(run) or ["In no case that was measured."]),
    ]
    if seconds := run.conditions.get("first_call_seconds"):
        most = targets.MOST_FIRST_CALL_SECONDS
        rows = (
            [name, f"{each} s", f"at most {most} s", _MET[each <= most]]
            for name, each in seconds.items()
        )
        parts += [
            "## The first call on a new install",
            _table(("Forward and backward", "Time", "Target", "Met"), rows),
        ]
    if run.missing:
        reasons = (f"{name}: {why}" for name, why in run.missing.items())
        parts += ["## Missing", _bullets(reasons)]
    return "\n\n".join([*parts, "## Conditions", _bullets(_conditions(run))])


def whole(run: Run, plots: Sequence[str]) -> str:
    header = "Case", "Contestant", "Median", "Quartiles", "Calls", "Peak memory", "Difference"
    rows = (_measurement_row(found) for case in run.cases for found in run.at(case).values())
    parts = ["# Speed of the CRF layer", summary(run)]
    for plot in plots:
        parts += [f"## {plot.capitalize()} against size", f"![{plot} against size]({plot}.png)"]
    parts += [
        "## Every measurement",
        "The difference is the largest relative distance of a result from the layer's.",
        _table(header, rows),
    ]
    return "\n\n".join(parts) + "\n"


def _target_row(target: Target, run: Run) -> list[str]:
    case, outcome = target.case, targets.judge(target, run)
    speedup = target.speedups.get(run.conditions["device"])
    as_time = speedup is not None and speedup < 1
    wanted = f"at most {1 / speedup:g}×" if speedup and as_time else f"{speedup or 0:g}×"
    work, wanted = case.work.heading + case.remarks, wanted if speedup else "none"
    names = ", ".join(peer.name for peer in target.peers)
    if outcome is None:
        ours = run.timed(case).get(OURS.name)
        layer = [ours.regime, duration(ours.seconds)] if ours else ["–", "–"]
        why = "skipped" if any(found.skipped for found in run.at(case).values()) else "missing"
        return [work, case.size, *layer, names, why, "–", wanted, "–"]
    against = outcome.rival.contestant
    if case.work is Work.STEP:
        against = f"Conv1d and {against}"
    if outcome.absent:
        against += f" (without {', '.join(outcome.absent)})"
    elif len(target.peers) > 1:
        against += f" (fastest of {names})"
    ratio = number(1 / outcome.speedup if as_time else outcome.speedup)
    return [
        work,
        case.size,
        outcome.ours.regime,
        duration(outcome.ours.seconds),
        against,
        duration(outcome.rival.seconds),
        f"{ratio}× their time" if as_time else f"{ratio}× as fast",
        wanted,
        _MET[outcome.met],
    ]


def _growth_row(case: Case, run: Run) -> list[str]:
    longer = targets.lengthened(case)
    short, long = run.timed(case).get(OURS.name), run.timed(longer).get(OURS.name)
    time = long.seconds / short.seconds if short and long else None
    before, after = short and short.peak_bytes, long and long.peak_bytes
    growths = time, after / before if before and after else None
    missed = any(growth > targets.MOST_GROWTH for growth in growths if growth)
    return [
        case.work.heading,
        f"{case.size} and {longer.size}",
        *(f"{number(growth)}×" if growth else "not measured" for growth in growths),
        f"at most {targets.MOST_GROWTH}×",
        _MET[False if missed else all(growths) or None],
    ]


def _measurement_row(found: Measurement) -> list[str]:
    who = found.contestant + (f" ({found.regime})" if found.regime else "")
    if found.skipped:
        return [str(found.case), who, f"skipped: {found.skipped}", "", "", "", ""]
    lower, upper = found.quartiles
    return [
        str(found.case),
        who,
        duration(found.seconds),
        f"{number(lower * 1e3)} to {duration(upper)}" if found.calls > 1 else "",
        str(found.calls),
        megabytes(found.peak_bytes),
        "" if found.difference is None else f"{found.difference:.1g}",
    ]


def _conditions(run: Run) -> list[str]:
    facts = run.conditions
    versions = ", ".join(f"{name} {version}" for name, version in facts["versions"].items())
    seconds = f"{facts['target_limit_seconds']:g} s"
    if facts["sweep_limit_seconds"]:
        seconds += f" ({facts['sweep_limit_seconds']:g} s in the sweeps)"
    lines = [
        f"`{facts['command']}` took {facts['run_seconds']} s on {facts['date']}, "
        f"at commit {facts['commit']}.",
        f"Machine: {facts['processor']}" + (f"; {facts['gpu']}." if facts["gpu"] else "."),
        f"Device: {facts['device']}. Backend: {facts['backend']}. Threads: {facts['threads']}.",
        f"Versions: {versions}.",
        f"Limits for one call of a peer: {seconds} and {facts['memory_limit_bytes'] / 1e9:.3g} GB.",
    ]
    if facts["device"] == "cpu" and facts["threads"] != 2:
        lines.append("The targets were set for two threads.")
    if facts["device"] == "cpu" and (facts["busy_cores"] or 0) >= 0.5:
        lines.append(
            f"**Other programs kept {facts['busy_cores']} cores busy**, which skews times."
        )
    return lines


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def faster_peer(run: Run, case: Case) -> Measurement | None:
    ours, peers = _sides(run, case)
    best = min(peers, key=lambda peer: peer.seconds, default=None)
    return best if ours and best and best.seconds < ours.seconds else None


def leaner_peer(run: Run, case: Case) -> Measurement | None:
    ours, peers = _sides(run, case)
    ceiling = ((ours and ours.peak_bytes) or 0) - RESOLUTION_BYTES
    leaner = [peer for peer in peers if peer.peak_bytes is not None and peer.peak_bytes < ceiling]
    return min(leaner, key=lambda peer: peer.peak_bytes or 0, default=None)


def losses_in_time(run: Run) -> list[str]:
    sentences = []
    for case in run.cases:
        if peer := faster_peer(run, case):
            ours = run.timed(case)[OURS.name]
            close = ", within the spread" if peer.quartiles[1] >= ours.quartiles[0] else ""
            sentences.append(
                f"{case}: {peer.contestant} is {number(ours.seconds / peer.seconds)}× as "
                f"fast ({duration(peer.seconds)} against {duration(ours.seconds)}"
                f"{close})."
            )
    return sentences


def losses_in_memory(run: Run) -> list[str]:
    return [
        f"{case}: {peer.contestant} needs {megabytes(peer.peak_bytes)} against "
        f"{megabytes(run.timed(case)[OURS.name].peak_bytes)}."
        for case in run.cases
        if (peer := leaner_peer(run, case))
    ]


def _sides(run: Run, case: Case) -> tuple[Measurement | None, list[Measurement]]:
    timed = run.timed(case)
    yardsticks = {each.name for each in CONTESTANTS if not each.answers}
    return timed.pop(OURS.name, None), [timed[name] for name in timed if name not in yardsticks]


def number(value: float) -> str:
    """Write about three digits, and never an exponent."""
    return (
        f"{value:,.0f}" if value >= 99.95 else f"{value:.1f}" if value >= 9.995 else f"{value:.2f}"
    )


def duration(seconds: float) -> str:
    return f"{number(seconds * 1e3)} ms"


def megabytes(count: int | None) -> str:
    return "not measured" if count is None else f"{count / 1e6:,.{0 if count >= 1e8 else 1}f} MB"
