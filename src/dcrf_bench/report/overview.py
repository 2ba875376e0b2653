"""One page for many studies: each module's gain over no module on each task, and its cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, nan
from typing import Any
from urllib.parse import quote

import pandas as pd

from dcrf_bench.common.files import not_a_formula
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report import plots
from dcrf_bench.report.comparisons import TOO_FEW, Comparison
from dcrf_bench.report.declaration import Report
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.intervals import LEVEL
from dcrf_bench.report.looks import Look, of_systems
from dcrf_bench.report.page import Block, Opening, Page, Section
from dcrf_bench.report.pictures import Picture
from dcrf_bench.report.sections import fairness
from dcrf_bench.report.sections.costs import WHOLE, costs_of, mixed_commits
from dcrf_bench.report.sections.fairness import NO_MODULE, efforts, modules_of
from dcrf_bench.report.sections.opening import ranked
from dcrf_bench.report.sections.scores import USERS_DATA
from dcrf_bench.report.sections.ways import ways_side_by_side
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.report.terms import terms_of
from dcrf_bench.report.wording import capitalised, counted, gap_text, heading_of, listed, scale_of

USUAL = NO_MODULE, "none_viterbi", "bilstm", "tcn", "transformer", "dcrf"  # every task should have
NUMBERS = "tables/overview.csv"


@dataclass(frozen=True)
class Source:
    """An experiment that sets modules beside no module, in the study of this name."""

    study: str
    experiment: Experiment
    gains: dict[str, Comparison]  # by label, of those that share two test units with no module

    @property
    def strength(self) -> tuple[bool, int, int]:
        decisive = any(each.decisive for each in self.gains.values())
        return decisive, len(modules_of(self.experiment)), self.experiment.seeds


class TaskRows:
    """A task's modules on one dataset.

    They are those of its strongest experiment. A usual module that this lacks, or a user's, comes
    from the strongest that has it.
    """

    def __init__(self, sources: list[Source]) -> None:
        sources = sorted(sources, key=lambda source: source.strength, reverse=True)
        self.study, self.main = sources[0].study, sources[0].experiment
        self.task: str = self.main.study.results.summary["task"]
        self.sources: dict[str, Source] = {}  # by module
        for source in sources:
            for module in modules_of(source.experiment):
                if source is sources[0] or module in {*USUAL, *source.experiment.study.own}:
                    self.sources.setdefault(module, source)
        order = [
            module for module in dict.fromkeys([*USUAL, *self.sources]) if module in self.sources
        ]
        self.rows = pd.DataFrame(map(self._row, order), index=order)
        labels = {label: module for module, label in modules_of(self.main).items()}
        # By validation, of the modules that were compared together.
        ranking, self.why = ranked([self.main], labels)
        self.ranking = [labels[label] for label in ranking]
        self.best = self.ranking[0]
        self.missing = [module for module in USUAL if module not in self.sources]
        self.elsewhere = [k for k in order if self.sources[k].experiment is not self.main]
        self.alike = not (self.elsewhere or fairness.inequalities(self.main))
        tested = self.main.conditions[self.main.headline_rows.condition.iloc[0]]["dataset"]
        self.data = DATASETS[tested or self.main.datasets[0]].title
        self.title = f"{capitalised(self.task.replace('_', ' '))} ({self.data})"

    def _row(self, module: str) -> dict[str, Any]:
        source = self.sources[module]
        experiment, measure = source.experiment, source.experiment.measure
        label, alone = (modules_of(experiment)[name] for name in (module, NO_MODULE))
        means, costs, found = experiment.means(), costs_of(experiment), source.gains.get(label)
        mean, *ends = (
            found.interval[:3]
            if found
            else (means.get(label, nan) - means.get(alone, nan), nan, nan)
        )
        low, high = sorted(map(measure.merit, ends))
        verdicts = {label: "helps", alone: "harms", None: "not shown"}
        verdict = verdicts[found.winner] if found and found.decisive else TOO_FEW
        effort, sizes = (
            efforts(experiment)[label],
            experiment.validation.groupby("label").total_parameters.mean(),
        )
        seconds, speeds = (costs.reindex(columns=[name])[name] for name in ("Training (s)", WHOLE))
        ratio = 1.0 if module == "none_viterbi" else seconds[label] / (seconds[alone] or nan)
        return {
            "module": module,
            "title": experiment.study.system_title(module),
            "seeds": effort.seeds,
            "study": source.study,
            "experiment": experiment.name,
            "test": experiment.headline,
            "measure": measure.name,
            "score": means.get(label),
            "gain": measure.merit(mean) + 0.0,
            "gain_low": low,
            "gain_high": high,
            "units": len(found.differences) if found else nan,
            "verdict": verdict if module != NO_MODULE else None,
            "parameters": sizes[label] - sizes[alone],
            "training_seconds": seconds[label],
            "training_time_ratio": ratio,  # Viterbi afterwards takes the run of no module
            "real_time_factor": speeds[label],
        } | {key: getattr(effort, key) for key in (*fairness.COUNTS, "second_half_gain")}

    def advice(self) -> str:
        """Say which module to use, what it gains and costs, and how sure that is."""
        row, measure = self.rows.loc[self.best], self.main.measure
        use = "Use" if row.verdict == "helps" else "Try"
        if self.best == NO_MODULE:
            said = f"Use no module, {self.why}."
        else:
            verb = "raises" if measure.merit(row.gain) >= 0 else "lowers"
            gain = f"{verb} the test's {measure.title} by {gap_text(measure, row.gain)}"
            doubt = {
                TOO_FEW: f", but its test {self.main.unit}s are too few to name a winner",
                "not shown": ", which could be chance",
            }.get(row.verdict, "")
            said = f"{use} “{row.title}”, {self.why}."
            said += f" It adds {_size(row)} and {gain}{doubt}."
        helping = self.rows[(self.rows.verdict == "helps") & (self.rows.module != self.best)]
        smaller = helping.index[helping.parameters < row.parameters]
        if other := next((module for module in self.ranking if module in smaller), None):
            row = self.rows.loc[other]
            gain = gap_text(measure, row.gain)
            return f"{said} “{row.title}” adds {_size(row)}, and its gain of {gain} is shown."
        if helping.empty and row.verdict == "not shown":
            return f"{said} No gain is shown here, so the network alone may do as well."
        names = [f"“{title}”" for title in helping.title]
        return said + (
            f" A gain is shown for {listed(names)}{' too' * (use == 'Use')}." if names else ""
        )

    def section(self) -> Section:
        main, rows, measure = self.main, self.rows, self.main.measure
        ends = list(zip(rows.gain_low, rows.gain_high, strict=True))
        gains = rows.gain.where(rows.module != NO_MODULE)
        columns = [
            Column("Module", rows.title.tolist()),
            Column.of(
                measure,
                "Gain" + " (points)" * measure.percent,
                gains,
                None,
                ends,
                signed=True,
                best=0,
            ),
            Column("Verdict", rows.verdict.tolist()),
            Column.of(measure, capitalised(heading_of(measure)), rows.score, best=0),
            Column("Added parameters", rows.parameters.tolist(), digits=0),
            Column("Training (s)", rows.training_seconds.tolist(), digits=0),
            *[Column(WHOLE, rows.real_time_factor.tolist(), 4)] * bool(rows.real_time_factor.any()),
        ]
        caption = (
            f"{main.where}, each module's gain over no module, with its {LEVEL:.0%} t interval "
            f"over the test {main.unit}s. A verdict is corrected by Holm's method for the modules "
            "of its experiment. Times are of one core, and rough."
        )
        missing = [f"“{main.study.system_title(module)}”" for module in self.missing]
        said = [f"Not run: {', '.join(missing)}." * bool(missing), *fairness.remarks(main)]
        said += (
            f"“{row.title}” is set against no module in another experiment, “{row.experiment}” of "
            f"“{row.study}”, with {counted(row.seeds, 'seed')}."
            for row in self.rows.loc[self.elsewhere].itertuples()
        )
        said.append(mixed_commits(main))
        alike = f"The rows were {'' if self.alike else 'not '}trained and tuned alike."
        blocks: list[Block] = [
            Table(f"{self.study}.gains", caption, main.data, columns),
            " ".join([alike, *filter(None, said)]),
            fairness.fairness_table(main, efforts(main), self.study),
        ]
        cautions = main.report.cautions(main) if main.report.cautions else []
        about = " ".join([main.report.summary, main.about, *cautions, *main.study.overrated])
        links = {f"The report of “{k}”": f"{quote(k)}/index.html" for k in rows.study}
        facts: dict[str, Any] = {"about": about, "rendered": main.rendered, "links": links}
        return Section(self.study, self.title, self.advice(), blocks, **facts)

    def marks(self) -> dict[str, list[plots.Mark]]:
        found, scale = {}, scale_of(self.main.measure)
        for row in self.rows.drop(NO_MODULE).itertuples():
            study = self.sources[row.module].experiment.study
            look = of_systems([*sorted(study.own), row.module])[row.module]
            size = (
                f"{row.parameters / 1000:.0f}k"
                if row.parameters > 9999
                else f"{row.parameters:.0f}"
            )
            time = f", {row.training_time_ratio:.1f}× time" * pd.notna(row.training_time_ratio)
            name = f"{row.title}{'*' * (row.verdict in ('helps', 'harms'))}: +{size} param.{time}"
            ends = scale * row.gain_low, scale * row.gain_high
            found[name] = [plots.Mark(look, scale * row.gain, ends)]
        missing = map(self.main.study.system_title, self.missing)
        return found | {f"{title}: not run": [plots.Mark(Look("white"), nan)] for title in missing}


def tasks_in(studies: Mapping[str, ReportedStudy]) -> list[TaskRows]:
    """Return the rows of each task and dataset. A study that never runs "no module" has none."""
    found: dict[tuple[str, ...], list[Source]] = {}
    for name, study in studies.items():
        dataset = study.leading.datasets[0]
        key = study.results.summary["task"], dataset, name * (dataset in USERS_DATA)
        for experiment in study.experiments:
            if modules_of(experiment) and experiment.headline and experiment.datasets[0] == dataset:
                gains = {each.first: each for each in fairness.gains_of(experiment)}
                found.setdefault(key, []).append(Source(name, experiment, gains))
    return list(map(TaskRows, found.values()))


def numbers(tasks: list[TaskRows]) -> bytes:
    """Return a CSV file with a row for each task and module. One that was not run has 0 seeds."""
    rows = [
        {"task": each.task} | row | {"data": each.data, "reached_alike": each.alike}
        for each in tasks
        for row in [
            *each.rows.to_dict("records"),
            *({"module": k, "seeds": 0} for k in each.missing),
        ]
    ]
    table = pd.DataFrame(rows, columns=None if rows else ["task", "module", "seeds"])
    return table.map(not_a_formula).to_csv(index=False, float_format="%.6g").encode()


def compose_overview(tasks: list[TaskRows], left_out: list[str]) -> Page:
    """Return the page. `left_out` has a sentence for each study that could not be read."""
    helped = sum((each.rows.verdict == "helps").any() for each in tasks)
    answer = f"A module is shown to help in {helped} of {counted(len(tasks), 'task')}"
    if len(tasks) == 1:
        answer = "A module is shown to help" if helped else "No gain is shown"
    best = {each.rows.title[each.best] for each in tasks}
    reasons = ["No one module is best on all."] * (len(best) > 1)
    if not tasks:
        answer, reasons = "Not tested", ["No experiment sets a module beside “none” yet."]
    faults = {
        "The rows were not trained and tuned alike in": [k for k in tasks if not k.alike],
        "Longer training could change the order in": [
            k for k in tasks if fairness.unsettled(k.main)
        ],
        "Modules are missing in": [each for each in tasks if each.missing],
        "A model has seen the test songs in": [each for each in tasks if each.main.study.overrated],
    }
    said = [
        f"{fault} {'every task' if len(own) == len(tasks) > 1 else listed(k.title for k in own)}."
        for fault, own in faults.items()
        if own
    ]
    named = " ".join(word for k in tasks for word in (*k.rows.title, k.main.measure.title)).lower()
    terms = {
        term.name: term for k in tasks for term in k.main.report.terms if term.name.lower() in named
    }
    terms |= {term.name: term for term in terms_of(Report({}, []), "recording")}
    points = {each.title: each.advice() for each in tasks}
    ways = ways_side_by_side({each.title: each.main for each in tasks})
    return Page(
        study="",
        data=listed(dict.fromkeys(each.data for each in tasks)) if tasks else "no data",
        question="Which temporal module should a network have?",
        introduction="A temporal module joins a network's scores over time. The dCRF, a "
        "differentiable Viterbi layer, is one. A gain is “shown” if a statistical test finds it "
        "too steady to be chance.",
        summary="",
        opening=Opening(answer, reasons, "", left_out, _picture(tasks) if tasks else None, points),
        notice=" ".join(said),
        diverged=[],
        remarks=[],
        sections=[*(each.section() for each in tasks), *filter(None, [ways])],
        terms=list(terms.values()),
    )


def _size(row: pd.Series) -> str:
    return counted(round(row.parameters), "parameter") if row.parameters else "no parameter"


def _picture(tasks: list[TaskRows]) -> Picture:
    panels, heights = [], []
    for each in tasks:
        measure = each.main.measure
        axis = f"{'Gain' if measure.higher_is_better else 'Fall'} in {measure.title}"
        title = each.title + ", not tuned alike" * (not each.alike)
        panel, height = plots.named_rows(
            each.marks(), axis + " (points)" * measure.percent, title, zero=True
        )
        panels.append(panel)
        heights.append(height)
    caption = (
        f"Each module's gain over no module, with its {LEVEL:.0%} interval. A star marks a "
        "difference that is shown. Beside its name are the parameters that it adds, and roughly "
        "its training time as a multiple of that without a module."
    )
    return Picture("overview", caption, panels, height=max(heights), most_height=inf)
