"""Result files with round numbers, written by hand."""

import numpy as np
import pandas as pd

from dcrf_bench.common.files import write_result
from dcrf_bench.results.format1.contents import summary_of
from dcrf_bench.settings.keys import changed, flatten, training_settings
from dcrf_bench.tasks.louder_voice.counts import count
from tests.paper import RunSettings

# Test accuracy at 5 dB for seeds 0 and 1. At 20 dB it is 0.1 higher.
ACCURACY = {"none": (0.70, 0.72), "dcrf_t": (0.80, 0.86)}
COUNTS = count(np.array([0, 0, 7, 2]), np.array([60, 60, 62, 62]), [np.full(4, 55)], 50)


def write_results(
    folder,
    accuracy=ACCURACY,
    dataset="rendered",
    title="Modules",
    song="one",
    hardware="abacus",
    key="model.temporal",
):
    metrics, curves, runs, variants = [], [], {}, {}
    for temporal, by_seed in accuracy.items():
        changes = {key: temporal}
        checked = changed(RunSettings(), changes | {"dataset.name": dataset})
        settings = flatten(checked)
        variants[str(temporal)] = {
            "changes": changes,
            "tuned": False,
            "data": "d",
            "settings": settings,
        }
        variants[str(temporal)]["case"] = None
        for seed, value in enumerate(by_seed):
            run = f"{temporal}-{seed}"
            runs[run] = {
                "seed": seed,
                "settings": training_settings(checked) | {"dataset.name": dataset},
                "parameters": 413 * (temporal != "none"),
                "best_epoch": 20,
                "steps": 60,
                "validation_accuracy": 0.6,
                "seconds": 1.0,
                "commit": "abc123",
                "versions": {"torch": "2"},
                "hardware": hardware,
            }
            (folder / "runs" / run).mkdir(parents=True, exist_ok=True)
            (folder / "runs" / run / "weights.pt").write_text(run)
            curves += [
                {"run": run, "epoch": epoch, "loss": 1, "validation_accuracy": score, "lr": 0.1}
                for epoch, score in ((10, 0.5), (20, 0.6))
            ]
            shared = {"experiment": "modules", "variant": temporal, "temporal": temporal}
            shared |= {"dataset": dataset, "seed": seed, "run": run, "evaluation": run}
            shared |= {"gamma": 1, "decode_gamma": 1, "pairs_left_out": 0}
            shared |= {"condition": "clean"} | COUNTS
            shared["parameters"] = runs[run]["parameters"]
            shared["total_parameters"] = shared["parameters"] + 7
            conditions = (("validation", 5, 0.6), ("test", 5, value), ("test", 20, value + 0.1))
            metrics += [
                shared | {"split": split, "sir_db": ratio, "accuracy": score}
                for split, ratio, score in conditions
            ]
    pd.DataFrame(metrics).to_csv(folder / "metrics.csv", index=False)
    pairs = pd.DataFrame(metrics)[
        ["evaluation", "split", "condition", "sir_db", "correct", "active"]
    ]
    pairs.assign(song=song, target_voice="S", interferer_voice="A").to_csv(
        folder / "pairs.csv.gz", index=False
    )
    pd.DataFrame(curves).to_csv(folder / "curves.csv", index=False)
    (folder / "trials.csv").write_text("experiment,variant,search,runs\n")
    songs = [{"id": song, "split": "test", "tracks": []}]
    declared = {"title": title, "question": "How?", "grid": [*changes], "search": {}}
    declared |= {"use_tuned": [], "compare": None, "headline_db": None, "costs": False}
    summary = {
        "files": {},
        "study": folder.name,
        "leading_experiment": "modules",
        "experiments": {"modules": declared | {"variants": variants}},
        "toy": None,
        "data": {"d": {"dataset": dataset, "release": "1", "credit": "Ours", "songs": songs}},
        "runs": runs,
        "diverged": [],
    }
    (folder / "toy.csv").write_text("chain\n")
    write_result(folder / "study.json", summary_of(summary))
    return folder
