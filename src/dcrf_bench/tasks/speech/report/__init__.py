"""This task's report: a section for each experiment."""

from pathlib import Path

import pandas as pd

from dcrf_bench.common.figure_style import legend_below, panels
from dcrf_bench.report.blocks import Picture, Section
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.naming import SystemNaming
from dcrf_bench.report.page import ABLATIONS, MAIN, Page
from dcrf_bench.report.plots import dots, learning_curves
from dcrf_bench.report.provenance import provenance, with_caution
from dcrf_bench.report.run_picture import draw_run
from dcrf_bench.report.searches import searches
from dcrf_bench.report.wording import points
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.speech.report import rates, tables
from dcrf_bench.tasks.speech.report.opening import opening
from dcrf_bench.tasks.speech.report.terms import TASK_IN_A_SENTENCE, TERMS
from dcrf_bench.tasks.speech.task import TASK

__all__ = ["compose", "draw_run"]
NAMING = SystemNaming(TASK.systems, song="speaker")
ALIKE_IN_TRAINING = {"dnn", "dnn_dcrf", "dnn_softmax"}
MOST_SPEAKERS_DRAWN = 20


def compose(results: Results) -> Page:
    tested = [name for name, each in results.summary["experiments"].items() if each["variants"]]
    names = dict.fromkeys([results.summary["leading_experiment"], *tested])
    experiments = [Experiment.of(results, name, NAMING) for name in names]
    sections = [_section(results, each, each is experiments[0]) for each in experiments]
    sections += filter(None, [searches(results, NAMING), provenance(results)])
    template, first = Path(__file__).with_name("page.html"), opening(experiments, results.items)
    return Page(template, experiments[0].data, sections, {}, first, TASK_IN_A_SENTENCE, TERMS)


def _section(results: Results, experiment: Experiment, leads: bool) -> Section:
    speakers, question = (
        rates.by_speaker(experiment, results.items),
        experiment.declared["question"],
    )
    main, headline = leads or bool(question), tables.rate_table(experiment)
    headline.headline, comparable = main, len(experiment.systems) == 1
    blocks = [
        headline,
        tables.difference_table(experiment, speakers),
        *(tables.error_table(experiment, speakers, each) for each in speakers.tested.unique()),
        _speaker_picture(experiment, speakers) if leads else None,
        tables.cost_table(experiment, results.summary["runs"]),
    ]
    if comparable or ALIKE_IN_TRAINING.issuperset(experiment.systems):
        blocks.append(learning_curves(experiment))
    section = Section(experiment.name, experiment.title, list(filter(None, blocks)))
    section.answer, section.question = _finding(experiment, speakers), question
    section.about, section.group = experiment.about, MAIN if main else ABLATIONS
    section.folded = not main
    return with_caution(section, results, experiment.metrics.run)


def _finding(experiment: Experiment, speakers: pd.DataFrame) -> str:
    tested = speakers.tested.iloc[0]
    rows = experiment.every_test[experiment.every_test.tested == tested]
    means = rows.groupby("label", sort=False).wer.mean()
    verb = "has the lowest word error rate," if len(means) > 1 else "has a word error rate of"
    sentences = [f"With “{tested}”, “{means.idxmin()}” {verb} {means.min():.1%}."]
    pairs = rates.compared(experiment)
    gaps = {pair: gap for pair in pairs if (gap := rates.difference(speakers, tested, *pair))}
    clear = {pair: gap for pair, gap in gaps.items() if gap.high < 0 or gap.low > 0}
    for (first, second), gap in clear.items():
        verb = "beats" if gap.mean < 0 else "loses to"
        sentences.append(f"“{first}” {verb} “{second}” by {points(gap.mean)}.")
    if len(clear) < len(gaps):
        sentences.append(f"No {'other ' * bool(clear)}difference there is clear over speakers.")
    return " ".join(sentences)


def _speaker_picture(experiment: Experiment, speakers: pd.DataFrame) -> Picture | None:
    (drawn, choice), tested = experiment.drawable(), speakers.tested.iloc[0]
    rows = speakers[(speakers.tested == tested) & speakers.label.isin(drawn.labels)]
    if (count := rows.song.nunique()) > MOST_SPEAKERS_DRAWN:
        return None
    figure, (axes,) = panels(1, 1, 1.5 + 0.4 * count)
    dots(axes, rows.assign(rate=100 * rows.errors / rows.words), "song", "rate", drawn.looks)
    axes.set(xlabel="Word error rate (%)", ylabel="Test speaker", title=experiment.data)
    legend_below(axes)
    caption = f"Each test speaker's word error rate with “{tested}”, as a mean over the seeds."
    return Picture(f"{experiment.name}.speakers", caption + choice, figure)
