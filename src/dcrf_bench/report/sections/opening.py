"""The report's first screen: whether the dCRF helps, and what to use."""

from collections.abc import Container
from typing import NamedTuple

import pandas as pd

from dcrf_bench.report import plots
from dcrf_bench.report.comparisons import Comparison, Pair, crfs_with_baselines, verdicts
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import Opening
from dcrf_bench.report.pictures import Picture
from dcrf_bench.report.sections.fairness import inequalities, modules_of, unsettled
from dcrf_bench.report.sections.verdicts import too_few
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.wording import (
    capitalised,
    counted,
    gap_text,
    heading_of,
    listed,
    scale_of,
    score_text,
)

YES, NO, NOT_SHOWN = "Yes", "No", "Not shown"
UNLEARNED = 0.1  # a validation score this near to the measure's worst is no better than a guess


class Evidence(NamedTuple):
    """The experiment that best answers the report's question."""

    experiment: Experiment
    test: str
    pairs: list[Pair]  # each of its dCRFs, with the network without one
    judged: list[Comparison]  # those of the pairs that it compares in that test


def evidence_in(study: ReportedStudy) -> Evidence | None:
    """Prefer an experiment that can name a winner, then one that declares its pairs."""
    found = []
    for experiment in study.experiments:
        pairs = crfs_with_baselines(experiment) if experiment.headline else []
        if pairs and experiment.datasets[0] == study.leading.datasets[0]:
            wanted = set(map(frozenset, pairs))
            judged = [each for each in verdicts(experiment) if {each.first, each.second} in wanted]
            tests = [each.test for each in judged]
            test = tests[0] if tests and experiment.headline not in tests else experiment.headline
            found.append(Evidence(experiment, test, pairs, [e for e in judged if e.test == test]))

    def strength(each: Evidence) -> tuple[bool, bool]:
        decisive = any(comparison.decisive for comparison in each.judged)
        return decisive, decisive and bool(each.experiment.declared["compare"])

    return max(found, key=strength, default=None)


def opening(study: ReportedStudy) -> Opening:
    """Return the answer with its reasons, the advice, and the picture of the scores."""
    evidence, report = evidence_in(study), study.report
    asked = evidence.experiment if evidence else study.leading
    # The systems of these experiments were tested alike, so they can be set side by side.
    alike = [
        each
        for each in study.experiments
        if each.splits == asked.splits
        and (each in (asked, study.leading) or each.declared["compare"])
    ]
    answer, reasons = (
        "Not tested",
        ["This study does not set a dCRF beside the network without one."],
    )
    cautions = [*study.overrated]
    if evidence:
        answer, reasons = _answer(evidence, alike)
        if units := max((len(e.differences) for e in evidence.judged if e.decisive), default=0):
            split = "in cross-validation" if asked.cross_validated else "of one split"
            cautions.append(
                f"This rests on paired differences over {counted(units, f'test {asked.unit}')} "
                f"{split}, corrected by Holm's method."
            )
    if modules_of(asked):
        cautions += filter(None, [*inequalities(asked), unsettled(asked)])
    for each in (study.leading, *alike):
        cautions += report.cautions(each) if report.cautions else []
    advice = report.advice(study) if report.advice else _advice(study, alike)
    picture = _picture(asked, evidence.test if evidence else asked.headline, alike)
    return Opening(answer, reasons, advice, list(dict.fromkeys(cautions)), picture)


def _answer(evidence: Evidence, alike: list[Experiment]) -> tuple[str, list[str]]:
    experiment, test, pairs, judged = evidence
    measure, means = experiment.measure, experiment.means(test)
    crfs = {crf for crf, _ in pairs}
    gains = {
        crf: means[crf] - means[alone] for crf, alone in pairs if {crf, alone} <= {*means.index}
    }
    if not gains:
        return NOT_SHOWN, ["The dCRF and the network without one share no test."]
    for labels in (crfs, {alone for _, alone in pairs}):
        label, score = next(iter(experiment.best_first(experiment.validated[[*labels]]).items()))
        if measure.merit(score - measure.worst) <= UNLEARNED:
            return NOT_SHOWN, [
                f"“{label}” has a validation {measure.title} of {score_text(measure, score)}, so "
                "it has not learned the task. Train for more epochs, or on more data."
            ]
    won = any(each.winner in crfs for each in judged)
    lost = any(each.winner and each.winner not in crfs for each in judged)
    answer = NOT_SHOWN if won == lost else YES if won else NO
    decisive = any(each.decisive for each in judged)
    doubt = ", which could be chance" * (decisive and not (won or lost))
    reasons = [f"{experiment.report.conditions.phrase(test)}, {_gains(experiment, gains)}{doubt}."]
    if decisive:
        return answer, reasons + _against_rivals(evidence, alike)
    if not judged and verdicts(experiment):
        return answer, [*reasons, "The study declares no comparison of the two."]
    units = experiment.units.unit[experiment.units.test == test].nunique()
    return answer, [*reasons, too_few(experiment, units)]


def _gains(experiment: Experiment, gains: dict[str, float]) -> str:
    """Say what the dCRF changes. With several, the range is over every one of them."""
    measure = experiment.measure
    mixed = min(gains.values()) < 0 < max(gains.values())
    verb = "changes" if mixed else "raises" if max(gains.values()) > 0 else "lowers"
    ordered = sorted(gains, key=lambda crf: gains[crf] if mixed else abs(gains[crf]))
    if not any(round(scale_of(measure) * gain, measure.digits) for gain in gains.values()):
        return f"the {measure.title} is the same with the dCRF as without it"
    least, most = (gap_text(measure, gains[crf], mixed) for crf in (ordered[0], ordered[-1]))
    if least == most:
        subject = "each dCRF" if len(gains) > 1 else f"“{ordered[0]}”"
        return f"{subject} {verb} {measure.title} by {least}"
    return f"a dCRF {verb} {measure.title} by {least} (“{ordered[0]}”) to {most} (“{ordered[-1]}”)"


def _against_rivals(evidence: Evidence, alike: list[Experiment]) -> list[str]:
    """Say how each other system fared against the dCRF that validates best of those that met it."""
    outcomes: dict[str, tuple[float, str, str]] = {}
    baselines = {alone for _, alone in evidence.pairs}
    for experiment in alike:
        crfs = {k for k, v in experiment.by_label.items() if v.system in experiment.report.crfs}
        for each in verdicts(experiment):
            own = crfs & {each.first, each.second}
            if len(own) == 1 and each.decisive and each.test == evidence.test:
                rival = each.other(crf := own.pop())
                verb = {crf: "beats", rival: "loses to"}.get(each.winner or "", "")
                found = experiment.measure.merit(experiment.validated[crf]), crf, verb
                outcomes[rival] = max(outcomes.get(rival, found), found)
    rivals: dict[tuple[str, str], list[str]] = {}
    for rival, (_, crf, verb) in outcomes.items():
        if rival not in baselines:
            rivals.setdefault((crf, verb or "is not shown to differ from"), []).append(f"“{rival}”")
    sentences, named = [], evidence.pairs[0][0] if len(evidence.pairs) == 1 else ""
    for (crf, verb), names in sorted(rivals.items()):
        sentences.append(f"{'It' if crf == named else f'“{crf}”'} {verb} {listed(names)}.")
        named = crf
    return sentences


def ranked(
    experiments: list[Experiment], among: Container[str] | None = None
) -> tuple[list[str], str]:
    """Order labels by validation, and say why the first is first.

    Of those that the tables show with the same score, the one with fewer parameters leads.
    """
    measure = experiments[0].measure
    means = (e.validation.groupby("label", sort=False).mean(numeric_only=True) for e in experiments)
    rows = pd.concat(means).groupby(level=0, sort=False).first()
    rows = rows[[among is None or label in among for label in rows.index]]
    merit = measure.merit(rows[measure.name])
    rows = rows.assign(merit=merit, shown=(scale_of(measure) * merit).round(measure.digits))
    rows = rows.sort_values(["shown", "total_parameters", "merit"], ascending=[False, True, False])
    why = "the best" if rows.merit.iloc[0] == merit.max() else "the smallest that ties for the best"
    return list(rows.index), f"{why} on validation"


def _advice(study: ReportedStudy, alike: list[Experiment]) -> str:
    leading = study.leading
    shown = alike if leading in alike else [leading]
    if pd.concat(each.validated for each in shown).nunique() < 2:
        return ""
    (best, *_), why = ranked(shown)
    advice = f"“{best}”, {why}."
    tested = pd.concat(each.means(leading.headline) for each in shown) if leading.headline else []
    if len(tested) and (other := leading.best_first(pd.Series(tested)).index[0]) != best:
        advice += f" “{other}” does better in the test, but the test takes no part in a choice."
    return advice


def _picture(asked: Experiment, test: str, alike: list[Experiment]) -> Picture | None:
    if not test:
        return None
    measure, marks, scale = asked.measure, {}, scale_of(asked.measure)
    for each in reversed(alike):
        samples, looks = each.samples(), each.looks()
        for label, mean in each.means(test).items():
            own = scale * samples.score[(samples.label == label) & (samples.test == test)]
            if label in looks:
                marks[str(label)] = plots.Mark(looks[label], scale * mean, samples=list(own))
    if not marks:
        return None
    ordered = sorted(marks, key=lambda label: -measure.merit(marks[label].mean))
    rows = {label: [marks[label]] for label in ordered}
    panel, height = plots.named_rows(rows, capitalised(heading_of(measure)))
    single = asked.unit if asked.cross_validated else "seed"
    caption = f"{asked.report.conditions.phrase(test)}, mean test {measure.title}."
    if any(len(mark.samples) > 1 for mark in marks.values()):
        caption += f" Each grey stroke is one {single}."
    caption += f" Data: {asked.data}{', in cross-validation' * asked.cross_validated}."
    return Picture("the.answer", caption + asked.left_out, [panel], height=height)
