"""A study's MLflow experiment presents itself with its first columns, and filters to paste."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median_low

from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.results.tracking.entries import CHOSEN, IN_EXPERIMENT, YES, Entry
from dcrf_bench.results.tracking.names import DATASET, GAMMA

MOST_TEST_COLUMNS, BEST = 6, "best_validation_"
TIPS = (
    "“Override saved view” keeps the columns of scores. A run's curves are under “Model metrics”, "
    "where a step is an epoch. Filters to paste into the search box:"
)


def columns(entries: Sequence[Entry]) -> list[str]:
    """Return the columns to show: the validation score, and the tests that most runs have."""
    names = Counter(name for entry in entries for name in entry.metrics)
    tests = [name for name, _ in names.most_common() if "test_" in name]
    return [name for name in names if name.startswith(BEST)] + tests[:MOST_TEST_COLUMNS]


def describe(entries: Sequence[Entry]) -> str:
    """Say what the study holds, in the one line that MLflow shows, and list filters that fit it."""
    runs = [entry for entry in entries if entry.tags["kind"] == "run"]
    systems = ", ".join(dict.fromkeys(run.tags["system"] for run in runs))
    data = " and ".join(dict.fromkeys(DATASETS[run.params[DATASET]].title for run in runs))
    filters = "\n".join(f"- {title}: `{text}`" for title, text in _filters(entries, runs))
    about = f"Runs on {data} of {systems}." if runs else "No run has begun yet."
    return f"{about} The arrow on the right shows more.\n\n{TIPS}\n\n{filters}"


def _filters(entries: Sequence[Entry], runs: list[Entry]) -> Iterator[tuple[str, str]]:
    if any(entry.status == "RUNNING" for entry in entries):
        yield "Training now", "attributes.status = 'RUNNING'"
    yield "The trained runs", "tags.kind = 'run'"
    if any(CHOSEN in entry.tags for entry in entries):
        yield "The searches", "tags.kind = 'search'"
        yield "What they chose", f"tags.{CHOSEN} = '{YES}'"
    if runs:
        example = next((run for run in runs if GAMMA in run.params), runs[0])
        yield "One system", f"tags.system = '{example.tags['system']}'"
        for title, key in (("One γ", GAMMA), ("One seed", "seed")):
            if key in example.params:
                yield title, f"params.\"{key}\" = '{example.params[key]}'"
    best = [(k, run.metrics[k][0]) for run in runs for k in run.metrics if k.startswith(BEST)]
    if best:
        sign, rounded = (">=", math.floor) if runs[0].higher_is_better else ("<=", math.ceil)
        bound = rounded(median_low(value for _, value in best) * 100) / 100
        yield "The better half", f"metrics.{best[0][0]} {sign} {bound}"
    for tag in dict.fromkeys(tag for entry in entries for tag in entry.tags):
        if tag.startswith(IN_EXPERIMENT):
            yield f"Experiment {tag.removeprefix(IN_EXPERIMENT)}", f"tags.\"{tag}\" = '{YES}'"
