"""The picture that MLflow shows of one run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from dcrf_bench.common.figure_style import panels, themed
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.results.tables import Results


def draw_run(results: Results, arrays: Mapping[str, np.ndarray], run: str, path: Path) -> None:
    """Its learning curve, and its test scores if it was tested."""
    curve = results.curves[results.curves.run == run]
    test = results.metrics[(results.metrics.run == run) & (results.metrics.split == "test")]
    data = DATASETS[results.summary["runs"][run]["settings"]["dataset.name"]].title
    measure = results.measure
    with themed():
        figure, (first, *rest) = panels(1, 1 + (not test.empty), 3.2)
        figure.suptitle(f"{run} ({data})")
        first.plot(curve.epoch, curve[measure.validation], marker=".")
        first.set(xlabel="Epoch", ylabel=f"Validation {measure.title}")
        for axes in rest:
            axes.barh(test.condition, test[measure.name])
            axes.set(
                xlabel=f"Test {measure.title}", xlim=(0, 1 if measure.higher_is_better else None)
            )
            axes.invert_yaxis()
        figure.savefig(path)
