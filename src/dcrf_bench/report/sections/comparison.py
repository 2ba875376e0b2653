"""An experiment's variants side by side: the four modules, or any ablation."""

from dcrf_bench.report.blocks import Section
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.plots import accuracy_against_sir, learning_curves
from dcrf_bench.report.tables import accuracy_table, paper_table


def comparison(experiment: Experiment) -> Section:
    of_modules = experiment.grid == ["model.temporal"]
    table = paper_table(experiment) if of_modules else accuracy_table(experiment)
    section = Section(experiment.name, experiment.title, [table, accuracy_against_sir(experiment)])
    section.blocks += [_convergence(experiment), learning_curves(experiment)]
    if left_out := int(experiment.test.pairs_left_out.max()):
        section.blocks.append(
            f"{left_out} test pairs are left out, because their target has no active frame."
        )
    if of_modules:
        section.findings = _module_findings(experiment)
    else:
        section.findings = [f"{experiment.title}: {span(experiment, experiment.main_ratio)}."]
    return section


def span(experiment: Experiment, sir_db: float) -> str:
    means = experiment.test_means(sir_db)
    if means.min() == means.max():
        return f"at {sir_db:g} dB, test accuracy is {means.max():.3f}"
    return (
        f"at {sir_db:g} dB, test accuracy runs from {means.min():.3f} ({means.idxmin()}) "
        f"to {means.max():.3f} ({means.idxmax()})"
    )


def _module_findings(experiment: Experiment) -> list[str]:
    ratio = experiment.main_ratio
    means = experiment.test_means(ratio).sort_values(ascending=False)
    ranking = ", ".join(f"{label} {mean:.3f}" for label, mean in means.items())
    findings = [f"With the target {ratio:g} dB above the other voice, test accuracy is: {ranking}."]
    if len(means) > 1 and len(experiment.ratios) > 1:
        easy, hard = (span(experiment, experiment.ratios[end]) for end in (0, -1))
        findings.append(f"A{easy[1:]}; {hard}.")
    return findings


def _convergence(experiment: Experiment) -> str:
    """How much the last quarter of training still added."""
    gains = []
    for label, curves in experiment.curves.groupby("label", sort=False):
        early = curves[curves.epoch <= 0.75 * curves.epoch.max()]
        if early.empty:
            return "Training was too short to say whether it converged."
        best = [part.groupby("run").validation_accuracy.max().mean() for part in (curves, early)]
        gains.append(f"{best[0] - best[1]:.3f} ({label})")
    return (
        "Had training converged? Its last quarter raised the best validation accuracy by "
        f"{', '.join(gains)}."
    )
