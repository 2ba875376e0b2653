"""A study's leading table and its verdict, as plain text. Nothing is drawn."""

import textwrap
from dataclasses import replace

from dcrf_bench.report.comparisons import verdicts
from dcrf_bench.report.experiment import ReportedStudy
from dcrf_bench.report.sections.opening import evidence_in, opening
from dcrf_bench.report.sections.scores import leading_table, ranking
from dcrf_bench.report.sections.verdicts import in_words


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
    elif decisive := [each for each in verdicts(leading) if each.decisive]:
        verdict += f" {in_words(leading, decisive)}"
    paragraphs = textwrap.fill(f"{heading}. Data: {table.data}.", width), table.text()
    return "\n\n".join([*paragraphs, textwrap.fill(verdict, width)])
