"""From a study's results and its task's declaration to the whole report."""

from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import ABLATIONS, CONDITIONS, GROUPS, MAIN, RIVALS, Page, Section
from dcrf_bench.report.sections.costs import add_costs
from dcrf_bench.report.sections.curves import add_learning_curves, add_sweep
from dcrf_bench.report.sections.fairness import add_fairness
from dcrf_bench.report.sections.listening import listening
from dcrf_bench.report.sections.opening import evidence_in, opening
from dcrf_bench.report.sections.provenance import provenance, warn_of_mixed_runs
from dcrf_bench.report.sections.scores import add_scores
from dcrf_bench.report.sections.searches import add_search, searches
from dcrf_bench.report.sections.toy import toy
from dcrf_bench.report.sections.verdicts import add_verdicts
from dcrf_bench.report.sections.ways import add_ways
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.terms import terms_of

# Each adds what it has to say to an experiment's section. The task's own additions follow.
ADDITIONS = (
    add_scores,
    add_sweep,
    add_search,
    add_verdicts,
    add_fairness,
    add_ways,
    add_costs,
    add_learning_curves,
)


def compose(study: ReportedStudy) -> Page:
    """Return the page. Nothing is drawn until its files are asked for."""
    report, summary, evidence = study.report, study.results.summary, evidence_in(study)
    sections, seen = [], {ABLATIONS}
    for experiment in study.experiments:
        answers = evidence and experiment is evidence.experiment
        section = section_of(experiment, MAIN if answers else _group(experiment))
        # The main comparisons lie open, and so does the first of each other group but ablations.
        if section.group != MAIN and section.group in seen:
            section.fold()
        seen.add(section.group)
        sections.append(section)
    makers = listening, *report.sections, toy, searches, provenance
    sections += filter(None, (make(study) for make in makers))
    return Page(
        study=summary["study"],
        data=study.leading.data,
        question=report.question,
        introduction=report.introduction,
        summary=" ".join([report.summary, *study.overrated]),
        opening=opening(study),
        notice=report.notice(study.leading) if report.notice else "",
        diverged=summary["diverged"],
        remarks=summary["remarks"],
        sections=sorted(sections, key=lambda section: GROUPS.index(section.group)),
        terms=terms_of(report, study.leading.unit),
    )


def section_of(experiment: Experiment, group: str = MAIN) -> Section:
    """Return an experiment's section, with all that it asks for or that suits what it varies."""
    report = experiment.report
    section = Section(experiment.name, experiment.title, "", group=group, about=experiment.about)
    section.question, section.rendered = experiment.declared["question"], experiment.rendered
    notes = [report.systems[name].note for name in experiment.systems if name in report.systems]
    runs = (experiment.study.runs[run] for run in experiment.metrics.run.unique())
    notes += dict.fromkeys(n for run in runs for n in run.get("start_file", {}).get("notes", []))
    section.about = " ".join([section.about, *filter(None, notes)])
    if report.cautions and group in (MAIN, RIVALS):
        section.about = " ".join([section.about, *report.cautions(experiment)])
    for add in (*ADDITIONS, *report.additions):
        add(section, experiment)
    warn_of_mixed_runs(section, experiment.study, experiment.metrics.run)
    return section


def _group(experiment: Experiment) -> str:
    leading = experiment.study.leading
    if experiment.leads or experiment.declared["compare"] or experiment.cross_validated:
        return MAIN
    if len(experiment.conditions) > 1 and experiment.conditions != leading.conditions:
        return CONDITIONS
    crfs = experiment.report.crfs
    kinds = {"" if name in crfs else name for name in experiment.systems}
    return RIVALS if len(kinds) > 1 else ABLATIONS
