"""Each condition is tested at several signal-to-interference ratios."""

import pandas as pd

from dcrf_bench.report.declaration import ConditionNames
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import Section
from dcrf_bench.report.pictures import Panel, Picture
from dcrf_bench.report.plots import lines
from dcrf_bench.report.sections.curves import swept_setting
from dcrf_bench.report.sections.scores import score_table
from dcrf_bench.report.study import ReportedStudy

PAPER_RATIOS = (20.0, 10.0, 5.0, 2.0)
AXIS = "Target over interferer (dB)"


class Ratios(ConditionNames):
    def titles(self, experiment: Experiment, rows: pd.DataFrame) -> pd.Series:
        ratios = rows.sir_db.map("{:g} dB".format)
        return (
            ratios if len(experiment.conditions) == 1 else rows.condition_title + ", at " + ratios
        )

    def headline(self, experiment: Experiment) -> str:
        """Return the first condition at `headline_db`, or else nearest to validation's ratio."""
        wanted, rows = experiment.declared["headline_db"], experiment.tests
        if wanted is None:
            wanted = experiment.settings["training.validation_sir_db"]
        return rows.test[(rows.sir_db - wanted).abs().idxmin()]

    def compared(self, experiment: Experiment) -> list[str]:
        declared, rows = experiment.declared["compare"], experiment.tests
        rows = rows[rows.condition.isin(declared.get("conditions") or rows.condition[:1])]
        return [test for db in declared["sir_db"] for test in rows.test[rows.sir_db == db].unique()]

    def tables(self, experiment: Experiment) -> dict[str, dict[str, str]]:
        """Give one condition a table of the paper's ratios, and several a table for each ratio."""
        rows, quoted = experiment.tests, headline_ratio(experiment)
        if len(experiment.conditions) == 1:
            usual = rows.sir_db.isin([*PAPER_RATIOS, quoted])
            rows = rows[usual] if rows.sir_db.isin(PAPER_RATIOS).any() else rows
            return {"": {test: test for test in rows.sort_values("sir_db").test[::-1]}}
        ratios = sorted(set(rows.sir_db), key=lambda ratio: (ratio != quoted, ratio))
        return {
            f"{ratio:g} dB": rows[rows.sir_db == ratio].set_index("test").condition_title.to_dict()
            for ratio in ratios
        }

    def phrase(self, test: str) -> str:
        return super().phrase(test) if ", at " in test else f"At {test}"


def headline_ratio(experiment: Experiment) -> float:
    return experiment.headline_rows.sir_db.iloc[0]


def robustness(study: ReportedStudy) -> Section | None:
    """Return the section on how the leading experiment fares as the voices come closer in level."""
    experiment, rows = study.leading, _first_condition(study.leading)
    if rows.sir_db.nunique() < 2:
        return None
    ratios = rows.drop_duplicates("sir_db").set_index("sir_db").test.sort_index(ascending=False)
    means = pd.DataFrame({ratio: experiment.means(test) for ratio, test in ratios.items()})

    def span(ratio: float) -> str:
        return " to ".join(dict.fromkeys(f"{x:.3f}" for x in means[ratio].agg(["min", "max"])))

    easiest, hardest = ratios.index[[0, -1]]
    finding = (
        f"Accuracy is {span(easiest)} at {easiest:g} dB, and {span(hardest)} at {hardest:g} dB."
    )
    if hardest == 0:
        finding += (
            " At 0 dB neither voice is louder, so nothing tells a model which one is the target, "
            "and it can be right in only about half of the frames in which they differ."
        )
    if len(means) > 1 and len(louder := means.drop(columns=0, errors="ignore").columns):
        best = means[louder[-1]].idxmax()
        finding += f" At {louder[-1]:g} dB, “{best}” is ahead, with {means[louder[-1]][best]:.3f}."
    table = score_table(experiment, experiment.measure, {test: test for test in ratios})
    table.name = f"{experiment.name}.sir"
    title = "Robustness across the signal-to-interference ratio (SIR)"
    section = Section("the.ratios", title, finding, [_picture(experiment, rows)], [table])
    section.about, section.rendered = experiment.about, experiment.rendered
    return section


def add_ratio_picture(section: Section, experiment: Experiment) -> None:
    """Draw a plain ablation against the ratio. The leading experiment has a section for that."""
    rows = _first_condition(experiment)
    plain = not (experiment.cross_validated or experiment.search or swept_setting(experiment))
    several = rows.sir_db.nunique() > 1 == len(experiment.conditions)
    if plain and several and not experiment.leads:
        section.blocks.append(_picture(experiment, rows))


def _first_condition(experiment: Experiment) -> pd.DataFrame:
    return experiment.tests[experiment.tests.condition.isin(experiment.tests.condition[:1])]


def _picture(experiment: Experiment, rows: pd.DataFrame) -> Picture:
    ratios = dict(zip(rows.test, rows.sir_db, strict=True))
    scores, looks, reference = experiment.samples(), experiment.looks(), experiment.labels[0]
    scores = scores.assign(sir_db=scores.test.map(ratios)).dropna(subset="sir_db")
    baseline = scores[scores.label == reference].groupby("sir_db").score.mean()
    scores = scores.assign(gain=scores.score - scores.sir_db.map(baseline))
    titles = {"score": (f"Accuracy ({experiment.data})", "Test accuracy")}
    if len(looks) > 1:
        titles["gain"] = f"Each system − {reference}", "Difference in accuracy"
    panels = [
        Panel(lines(scores, "sir_db", column, looks), title, AXIS, y)
        for column, (title, y) in titles.items()
    ]
    caption = f"Test accuracy by how much louder the target is, {experiment.averaging()}."
    return Picture(f"{experiment.name}.sir", caption + experiment.left_out, panels, looks)
