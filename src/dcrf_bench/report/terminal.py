"""A study's leading table and its verdict, as plain text. Nothing is drawn."""

import textwrap
from dataclasses import replace

from dcrf_bench.report.comparisons import verdicts
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.sections.fairness import unsettled
from dcrf_bench.report.sections.opening import evidence_in, opening
from dcrf_bench.report.sections.scores import leading_table, ranking
from dcrf_bench.report.sections.verdicts import in_words, too_few
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.wording import gap_text, listed

MOST_NAMED = 4


def leading_result(study: ReportedStudy, width: int = 100) -> str:
    """Return the table and the verdict. Tests that the width has no room for are left out."""
    leading = study.leading
    if not leading.headline:
        return f"{leading.title}: no test could be made."
    table = leading_table(leading)
    quoted = table.columns[1 + list(leading.main_tests).index(leading.headline)]
    for spare in [column for column in reversed(table.columns[1:-2]) if column is not quoted]:
        if max(map(len, table.text().splitlines())) > width:
            table = replace(table, columns=[each for each in table.columns if each is not spare])
    heading = f"{leading.title}. {quoted.quantity}, {leading.averaging()}"
    verdict = ranking(leading)
    if evidence_in(study):
        first = opening(study)
        verdict += f" Does the dCRF help? {first.answer}. {' '.join(first.reasons)}"
    elif not leading.declared["compare"]:
        verdict += f" {_verdict(leading)}"
    compared = [each for each in study.experiments if each.declared["compare"] and each.headline]
    said = [
        f"{verdict} {unsettled(leading)}",
        *study.overrated,
        *(f"{each.title}: {_verdict(each)}" for each in compared if verdicts(each)),
    ]
    if others := [
        f"“{each.title}”" for each in study.experiments if each not in (leading, *compared)
    ]:
        rest = listed(others) if len(others) <= MOST_NAMED else f"{len(others)} other experiments"
        said.append(f"The report also has {rest}.")
    sizes = "".join(table.caption.partition(" Parameters are")[1:])
    paragraphs = textwrap.fill(f"{heading}. Data: {table.data}.{sizes}", width), table.text()
    return "\n\n".join([*paragraphs, *(textwrap.fill(each, width) for each in said)])


def _verdict(experiment: Experiment) -> str:
    """Name the winners, or say why there can be none."""
    found = verdicts(experiment)
    if decisive := [each for each in found if each.decisive]:
        return in_words(experiment, decisive)
    gaps = [
        f"{each.name} is {gap_text(experiment.measure, each.interval.mean, True)} ({each.test})."
        for each in found
        if experiment.declared["compare"]
    ]
    units = max((len(each.differences) for each in found), default=0)
    return " ".join([*gaps, too_few(experiment, units)]) if found else ""
