"""Which pairs the report compares and which winners it names, on made-up songs."""

import itertools
from pathlib import Path

import pandas as pd
import pytest

from dcrf_bench.report.comparisons import pairs_of, verdicts
from dcrf_bench.report.compose import section_of
from dcrf_bench.report.declaration import Report
from dcrf_bench.report.sections.opening import opening
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.results.tables import Results
from dcrf_bench.settings.systems import Measure, SystemEntry
from tests.report.references import tables_in, texts_of

TITLES = {"none": "No module", "bilstm": "BiLSTM", "dcrf": "dCRF", "dcrf_t": "dCRF-T"}
SYSTEMS = {name: SystemEntry(title, "builtins:object") for name, title in TITLES.items()}
SHARE = Measure("share", "share", numerator="hits", denominator="frames")
ERROR = SHARE._replace(title="error", higher_is_better=False, worst=1)
SWING = [-1, 1, 1, -1, -1, 1, 1, -1, -1, 1]
# Hits in each song's 100 frames. With this swing the standard error of a difference is 1.
HITS = {
    "none": [70] * 10,
    "dcrf_t": [80 + 3 * sign for sign in SWING],
    "dcrf": [71 + 3 * sign for sign in SWING],
    "bilstm": [72.4 + 3 * sign for sign in SWING],  # p is 0.04 alone
}


def study(pairs=None, hits=HITS, keys=("model.temporal",), folds=5, songs=10, measures=(SHARE,)):
    """Each key of `hits` is a variant's values of `keys`. Its two seeds are 10 hits apart."""
    variants, metrics, items, runs = {}, [], [], {}
    for (values, by_song), fold in itertools.product(hits.items(), range(folds)):
        changes = dict(zip(keys, values if len(keys) > 1 else [values], strict=True))
        changes |= {"split.fold": fold + 1} if folds > 1 else {}
        conditions = {"clean": {"title": None, "dataset": None}}
        settings = {"model.temporal": "dcrf", "evaluation.conditions": conditions} | changes
        name, case = str(changes), changes.pop("case", None)
        variants[name] = {"changes": changes, "case": case, "tuned": False, "data": str(fold)}
        variants[name]["settings"] = settings
        tested = [song for song in range(songs) if song * folds // songs == fold]
        for seed, split in itertools.product((0, 1), ("validation", "test")):
            run, system = f"{name}{seed}", settings["model.temporal"]
            runs[run] = {"settings": settings, "versions": {}, "hardware": "abacus", "commit": "a"}
            runs[run]["steps"] = 1
            runs[run] |= {} if system in SYSTEMS else {"role": "temporal"}
            key = {"evaluation": run, "split": split, "condition": "clean"}
            own = [{"song": s, "hits": by_song[s] + 10 * seed - 5, "frames": 100} for s in tested]
            items += [key | item for item in own]
            counts = {count: sum(item[count] for item in own) for count in ("hits", "frames")}
            row = {"experiment": "a", "variant": name, "seed": seed, "run": run}
            row |= {"parameters": 0, "total_parameters": 9}
            share = counts["hits"] / counts["frames"]
            metrics.append(row | key | counts | {"dataset": "bach10", "share": share})
    declared = {"title": "A", "question": None, "search": {}, "use_tuned": [], "costs": False}
    declared |= {"grid": list(changes), "compare": pairs and {"pairs": pairs}, "variants": variants}
    summary = {"leading_experiment": "a", "experiments": {"a": declared}, "runs": runs}
    summary |= {"measure": measures[0].stored(), "remarks": []}
    results = Results(Path(), summary | {"conditions": ["condition"], "item_names": ["song"]})
    curves = pd.DataFrame(columns=["run", "epoch", "loss", "validation_share"])
    vars(results).update(metrics=pd.DataFrame(metrics), items=pd.DataFrame(items), curves=curves)
    return ReportedStudy(results, Report(SYSTEMS, measures, crfs=("dcrf", "dcrf_t")))


def winners(*arguments, **options):
    return [each.winner for each in verdicts(study(*arguments, **options).leading)]


def test_a_winner_needs_an_interval_without_zero():
    section = section_of(study([["none", "dcrf_t"], ["dcrf", "none"]]).leading)
    assert "“dCRF-T” beats “No module” by 0.100." in section.finding
    assert "no winner between “dCRF” and “No module”" in section.finding
    rows = texts_of(tables_in(section)["a.comparisons"])
    assert {name: row["Difference"] for name, row in rows.items()} == {
        "No module − dCRF-T": "−0.100 (−0.123 to −0.077)",
        "dCRF − No module": "+0.010 (−0.013 to +0.033)",
    }


def test_a_narrow_win_does_not_survive_the_correction():
    assert winners([["bilstm", "none"]]) == ["BiLSTM"]
    assert winners([["bilstm", "none"], ["dcrf", "none"]]) == [None, None]


def test_the_lower_score_wins_where_the_measure_is_an_error():
    assert winners([["dcrf_t", "none"]], measures=[ERROR]) == ["No module"]


@pytest.mark.parametrize(
    ("folds", "songs", "winner"), [(1, 4, None), (1, 5, "dCRF-T"), (4, 4, "dCRF-T")]
)
def test_a_winner_needs_five_songs_or_a_cross_validation(folds, songs, winner):
    (found,) = verdicts(study([["dcrf_t", "none"]], folds=folds, songs=songs).leading)
    assert found.corrected_p < 0.05
    assert found.winner == winner


@pytest.mark.parametrize(
    ("key", "values", "typed", "winner"),
    [
        ("model.temporal", ["none", "gru"], ["gru", "none"], "gru"),
        ("model.temporal", ["bilstm", "BiLSTM"], ["BiLSTM", "bilstm"], "BiLSTM (yours)"),
        ("gru.rate", [1.0, 0.001], ["1e-3", 1], "gru.rate = 0.001"),
        ("model.front_end", ["plain", "deep"], ["plain", "deep"], "front end = deep"),
        ("case", ["Before", "After"], ["After", "Before"], "After"),
    ],
)
def test_any_setting_case_or_users_model_can_be_compared(key, values, typed, winner):
    assert winners([typed], dict(zip(values, HITS.values(), strict=False)), [key]) == [winner]


def test_modules_are_compared_within_each_objective():
    keys, values = ["model.temporal", "model.objective"], (["none", "dcrf"], ["output", "both"])
    hits = dict.fromkeys(itertools.product(*values), HITS["none"])
    expected = [(f"dCRF, objective = {x}", f"No module, objective = {x}") for x in values[1]]
    assert pairs_of(study([["dcrf", "none"]], hits, keys).leading) == expected
    assert pairs_of(study(None, hits, keys).leading)[:2] == expected


def test_the_usual_pairs_set_each_row_against_no_module_and_the_dcrf_against_its_rivals():
    hits = dict.fromkeys(["none", "gru", "dcrf", "bilstm"], HITS["none"])
    assert [each.name for each in verdicts(study(None, hits).leading)] == [
        *("dCRF − No module", "dCRF − gru", "dCRF − BiLSTM"),
        *("gru − No module", "BiLSTM − No module"),
    ]


@pytest.mark.parametrize(
    ("crf", "measure", "answer", "words"),
    [
        ("dcrf_t", SHARE, "Yes", "raises share by 0.100."),
        ("dcrf_t", ERROR, "No", "raises error by 0.100."),
        ("dcrf", SHARE, "Not shown", "raises share by 0.010, which could be chance."),
    ],
)
def test_the_answer_follows_the_verdicts(crf, measure, answer, words):
    found = opening(study(None, {name: HITS[name] for name in ("none", crf)}, measures=[measure]))
    assert found.answer == answer
    assert found.reasons[0].endswith(words)


def test_the_range_of_gains_counts_a_dcrf_that_is_in_no_declared_pair():
    assert "by 0.010 (“dCRF”) to 0.100 (“dCRF-T”)" in opening(study([["dcrf", "none"]])).reasons[0]


def test_a_network_that_learned_nothing_gives_no_verdict():
    found = opening(study(None, {"none": [6] * 10, "dcrf": HITS["dcrf"]}))
    assert found.answer == "Not shown"
    assert "share of 0.060, so it has not learned the task" in found.reasons[0]


def test_a_measure_is_one_line_and_results_without_its_count_still_open():
    misses = Measure("misses", "miss rate", numerator="frames - hits", denominator="frames")
    newer = Measure("octaves", "octave errors", numerator="octave_errors", denominator="frames")
    section = section_of(study(measures=[SHARE, misses, newer]).leading)
    table = tables_in(section)["a.measures"]
    assert list(texts_of(table)["dCRF-T"].values()) == ["dCRF-T", "0.800", "0.200", "–"]
    assert "These results were stored without octave errors." in table.caption
