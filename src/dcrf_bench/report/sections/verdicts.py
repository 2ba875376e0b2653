"""An experiment's paired differences, and the winners that they name."""

from dcrf_bench.report import plots
from dcrf_bench.report.comparisons import FEWEST_UNITS, TOO_FEW, Comparison, differences, verdicts
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.intervals import LEVEL
from dcrf_bench.report.looks import Look
from dcrf_bench.report.page import Section
from dcrf_bench.report.pictures import Picture
from dcrf_bench.report.sections.fairness import gains_of
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.report.wording import capitalised, counted, gap_text, listed, scale_of

NO_WINNER = "no winner"
MOST_DRAWN, MOST_QUOTED = 24, 8  # comparisons
_WON, _OPEN = Look("#882255", "o"), Look("#555555", "o")


def add_verdicts(section: Section, experiment: Experiment) -> None:
    """Add the comparisons. They lie in sight if they lead, are declared or can name a winner."""
    if not (found := verdicts(experiment)):
        if len(experiment.labels) > 1:
            section.details.append(
                f"A paired difference needs two systems that share two test {experiment.unit}s."
            )
        return
    decisive, declared = any(each.decisive for each in found), experiment.declared["compare"]
    prominent = decisive or declared or experiment.leads
    place = section.blocks if prominent else section.details
    place += [_method(experiment, found), _verdict_table(experiment, found, "comparisons")]
    if decisive:
        said = in_words(experiment, found)
        section.finding = said if declared else f"{section.finding} {said}"
        place += [_picture(experiment, found)] * (len(found) <= MOST_DRAWN)
        _add_gains(section, experiment, found)
    if prominent and not set(experiment.main_tests) <= {each.test for each in found}:
        section.details.append(_table_of_each_test(experiment, experiment.main_tests))


def _add_gains(section: Section, experiment: Experiment, found: list[Comparison]) -> None:
    """Add the overview's verdicts against no module, if they name a winner that `found` lacks."""
    gains, wins = gains_of(experiment), {(each.name, each.test) for each in found if each.winner}
    if more := [each for each in gains if each.winner and (each.name, each.test) not in wins]:
        start = "The overview sets each module against no module, and corrects for those pairs."
        section.finding += f" {start} Then {listed(_wins(experiment, more))}."
        section.blocks += [start, _verdict_table(experiment, gains, "gains")]


def too_few(experiment: Experiment, units: int) -> str:
    """Say why a test of so many units names no winner."""
    return (
        f"One split with {counted(units, f'test {experiment.unit}')} cannot name a winner. That "
        f"takes {FEWEST_UNITS} test {experiment.unit}s, or a cross-validation."
    )


def _method(experiment: Experiment, found: list[Comparison]) -> str:
    unit = experiment.unit
    sentences = [
        f"Each comparison takes the paired differences over the test {unit}s, whose scores are "
        "means over the seeds."
    ]
    if not experiment.measure.weighted:
        sentences.append(f"Each {unit} counts equally, however long.")
    if experiment.cross_validated:
        sentences.append(
            f"Each {unit} is tested by models that neither trained nor validated on it. The folds "
            "share training data, so the intervals are approximate."
        )
    if not experiment.declared["compare"]:
        sentences.append("These are the usual pairs; the setting “compare” declares others.")
    if any(each.decisive for each in found):
        sentences.append(f"A winner needs a corrected p-value under {1 - LEVEL:.2f}.")
    if small := [len(each.differences) for each in found if not each.decisive]:
        sentences.append(too_few(experiment, max(small)))
    return " ".join(sentences)


def in_words(experiment: Experiment, found: list[Comparison]) -> str:
    """Say who beats whom, and where there is no winner."""
    sentences: list[str] = []
    for test in dict.fromkeys(each.test for each in found):
        own = [each for each in found if each.test == test]
        clear = [each for each in own if each.winner]
        said = [f"{win}." for win in _wins(experiment, clear[:MOST_QUOTED])]
        if len(clear) > MOST_QUOTED:
            said.append(f"the table has {counted(len(clear) - MOST_QUOTED, 'more win')}.")
        level = [f"“{each.first}” and “{each.second}”" for each in own if not each.winner]
        if 0 < len(level) <= (MOST_QUOTED / 2 if experiment.declared["compare"] else 1):
            said.append(f"there is no winner between {', nor between '.join(level)}.")
        elif level:
            said.append(f"no {'other ' * bool(clear)}comparison has a winner.")
        if experiment.declared["compare"]:
            said[0] = f"{experiment.report.conditions.phrase(test)}, {said[0]}"
        sentences += map(capitalised, said)
    return " ".join(sentences)


def _wins(experiment: Experiment, found: list[Comparison]) -> list[str]:
    wins: dict[str, list[str]] = {}
    for each in found:
        winner, gap = str(each.winner), gap_text(experiment.measure, each.interval.mean)
        wins.setdefault(winner, []).append(f"“{each.other(winner)}” by {gap}")
    return [f"“{winner}” beats {listed(losers)}" for winner, losers in wins.items()]


def _names(found: list[Comparison]) -> list[str]:
    several = len({each.test for each in found}) > 1
    return [each.name + f" ({each.test})" * several for each in found]


def _what(experiment: Experiment, unit: str) -> str:
    """Say what a difference is a difference in, and which sign is better."""
    measure = experiment.measure
    better = "above" if measure.higher_is_better else "below"
    return (
        f"Differences A − B in {measure.title}{', in points' * measure.percent}, with {LEVEL:.0%} "
        f"t intervals over the test {unit}s. A is better {better} 0."
    )


def _verdict_table(experiment: Experiment, found: list[Comparison], name: str) -> Table:
    measure, unit = experiment.measure, experiment.unit
    means, ends = [each.interval.mean for each in found], [each.interval[1:3] for each in found]
    ahead = [
        f"{(measure.merit(each.differences) > 0).sum()} of {len(each.differences)}"
        for each in found
    ]
    columns = [
        Column("A − B", _names(found)),
        Column.of(measure, "Difference", means, intervals=ends, signed=True, best=0),
        Column(f"{capitalised(unit)}s with A ahead", ahead),
        Column("p, corrected", [each.corrected_p for each in found], digits=3, least=0.001),
        Column("Winner", [k.winner or (NO_WINNER if k.decisive else TOO_FEW) for k in found]),
    ]
    tests = listed(f"“{test}”" for test in dict.fromkeys(each.test for each in found))
    caption = (
        f"{_what(experiment, unit)} Tested: {tests}. Holm's method corrects the p-values for all "
        "rows, and the intervals are not corrected."
    )
    return Table(f"{experiment.name}.{name}", caption, experiment.data, columns)


def _table_of_each_test(experiment: Experiment, tests: dict[str, str]) -> Table:
    found = {(each.name, each.test): each.interval for each in differences(experiment, tests)}
    names, gap = list(dict.fromkeys(name for name, _ in found)), (float("nan"),) * 3
    columns = [Column("A − B", names)]
    for test, heading in tests.items():
        cells = [found.get((name, test), gap) for name in names]
        means, ends = [cell[0] for cell in cells], [cell[1:3] for cell in cells]
        options = {"signed": True, "best": 0, "quantity": "Difference"}
        columns.append(Column.of(experiment.measure, heading, means, None, ends, **options))
    what = _what(experiment, "s or ".join(dict.fromkeys(experiment.unit_in([k]) for k in tests)))
    caption = f"{what} They are not corrected for their number, and name no winner."
    return Table(f"{experiment.name}.differences", caption, experiment.data, columns)


def _picture(experiment: Experiment, found: list[Comparison]) -> Picture:
    measure, scale = experiment.measure, scale_of(experiment.measure)
    rows = {}
    for name, each in zip(_names(found), found, strict=True):
        mean, *ends = (scale * value for value in each.interval[:3])
        look = _WON if each.winner else _OPEN
        rows[name] = [plots.Mark(look, mean, ends, list(scale * each.differences))]
    axis = f"Difference in {measure.title}{' (points)' * measure.percent}"
    panel, height = plots.named_rows(rows, axis, zero=True)
    caption = (
        f"Each {experiment.unit}'s difference (grey strokes), and the mean with its interval, "
        f"which is wine-red where one side wins. Data: {experiment.data}."
    )
    return Picture(f"{experiment.name}.differences", caption, [panel], height=height)
