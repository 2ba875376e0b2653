"""An experiment's variants side by side: the four modules, or any ablation."""

from dcrf_bench.report.blocks import Block, Section
from dcrf_bench.tasks.louder_voice.report import published
from dcrf_bench.tasks.louder_voice.report.experiment import RatioExperiment
from dcrf_bench.tasks.louder_voice.report.plots import accuracy_against_sir, learning_curves
from dcrf_bench.tasks.louder_voice.report.sections.streams import credit
from dcrf_bench.tasks.louder_voice.report.tables import accuracy_table, paper_tables

UNEVEN = 2.5  # how many times one variant's spread must be another's, to be remarked on


def comparison(experiment: RatioExperiment) -> Section:
    modules = {variant["settings"]["model.temporal"] for variant in experiment.variants.values()}
    of_the_paper = (
        experiment.grid == ["model.temporal"]
        and not experiment.has_cases
        and len(modules & published.ACCURACY.keys()) > 1
    )
    of_the_paper = of_the_paper and not experiment.reference
    tables = paper_tables(experiment) if of_the_paper else [accuracy_table(experiment)]
    blocks: list[Block | None] = [
        *tables,
        accuracy_against_sir(experiment),
        _convergence(experiment),
    ]
    blocks.append(learning_curves(experiment))
    section = Section(experiment.name, experiment.title, list(filter(None, blocks)))
    if left_out := int(experiment.test.pairs_left_out.max()):
        section.blocks.append(
            f"{left_out} test pairs are left out, because their target has no active frame."
        )
    section.answer = credit(experiment) or ranking(experiment) + _spreads(experiment)
    if of_the_paper:
        section.answer += _against_the_paper(experiment)
    return section


def ranking(experiment: RatioExperiment) -> str:
    ratio, figure = experiment.main_ratio, experiment.figure
    means = experiment.test_means(ratio).sort_values(ascending=False, kind="stable")
    if reference := experiment.reference:
        others = means.drop(reference)
        ends = [
            f"by {figure(others[name])} with “{name}”"
            for name in dict.fromkeys(others.index[[0, -1]])
        ]
        return f"At {ratio:g} dB, accuracy changes {', and '.join(ends)}, against “{reference}”."
    if means.min() == means.max():
        return f"At {ratio:g} dB, test accuracy is {means.max():.3f}."
    best, second, worst = (f"“{means.index[at]}” ({means.iloc[at]:.3f})" for at in (0, 1, -1))
    rest = f"Next is {second}, and last {worst}." if len(means) > 2 else f"{worst} is less so."
    return f"At {ratio:g} dB, the most accurate is {best}. {rest}"


def _spreads(experiment: RatioExperiment) -> str:
    """Says so if dCRF-T's seeds lie much closer together from a band start."""
    rows = experiment.test[experiment.test.sir_db == experiment.main_ratio]
    spread = rows.groupby("temporal").accuracy.std()
    if experiment.reference or rows.seed.nunique() < 3 or rows.label.nunique() > 6:
        return ""
    if not spread.get("dcrf_t", 0) > UNEVEN * spread.get("dcrf_t_band", 1):
        return ""
    return (
        f" The band start steadies dCRF-T: the spread of its seeds falls from "
        f"{spread['dcrf_t']:.3f} to {spread['dcrf_t_band']:.3f}."
    )


def _against_the_paper(experiment: RatioExperiment) -> str:
    ratio = experiment.main_ratio
    ours = experiment.test[experiment.test.sir_db == ratio].groupby("temporal").accuracy.mean()
    ours = ours[ours.index.isin(published.ACCURACY)]
    if not all(ratio in published.ACCURACY[module] for module in ours.index):
        return ""
    theirs = sorted(ours.index, key=lambda module: -published.ACCURACY[module][ratio][0])
    if ours[theirs].is_monotonic_decreasing:
        return " On this split, the paper's modules come in the same order as in the paper."
    order = ", ".join(map(experiment.naming.system, theirs))
    return f" The paper has its own modules in another order: {order}."


def _convergence(experiment: RatioExperiment) -> str:
    """How much the last quarter of training still added."""
    gains = {}
    for label, curves in experiment.own_curves.groupby("label", sort=False):
        early = curves[curves.epoch <= 0.75 * curves.epoch.max()]
        if early.empty:
            return "Training was too short to say whether it converged."
        best = [part.groupby("run").validation_accuracy.max().mean() for part in (curves, early)]
        gains[label] = best[0] - best[1]
    if not gains:
        return ""
    label = max(gains, key=gains.__getitem__)
    return (
        "Had training converged? Its last quarter raised the best validation accuracy by "
        f"at most {gains[label]:.3f}, for “{label}”."
    )
