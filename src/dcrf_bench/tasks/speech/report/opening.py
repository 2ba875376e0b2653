"""The report's first screen: whether the dCRF helps, and what to use."""

import pandas as pd

from dcrf_bench.report.blocks import Opening
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.plots import opening_picture
from dcrf_bench.report.wording import NOT_SHOWN, answer_of, points
from dcrf_bench.tasks.speech.report.rates import by_speaker, difference

UNLEARNED = 0.9  # a recogniser that says nothing has a rate of 1


def opening(experiments: list[Experiment], utterances: pd.DataFrame) -> Opening:
    """The leading experiment's variants are shown, with those of the one that has the dCRF."""
    leading, system = experiments[0], experiments[0].naming.system
    crf, plain, control = map(system, ("dnn_dcrf", "dnn", "dnn_softmax"))
    asking = next((each for each in experiments if {crf, plain} <= {*each.labels}), None)
    shown = [each.drawable()[0] for each in (leading, asking) if each]
    tested = leading.test.condition.iloc[0]
    title = leading.conditions[tested]["title"]

    tests = pd.concat(each.test for each in shown).drop_duplicates(["label", "seed"])
    tests = tests[tests.condition == tested]
    looks = {label: look for each in reversed(shown) for label, look in each.looks.items()}
    caption = f"Mean test word error rate with “{title}”."
    picture = opening_picture(
        tests.assign(score=tests.wer), looks, "Word error rate", caption, lowest_first=True
    )
    validated = pd.concat(each.validation for each in shown).groupby("label", sort=False).wer.mean()
    best = validated[validated.index.isin(tests.label)].idxmin()
    advice = (
        f"“{best}”, the best of these on validation. Its test rate is "
        f"{tests.wer[tests.label == best].mean():.1%}."
    ) * (len(validated) > 1)
    tested_rates = tests.groupby("label").wer.mean()
    if advice and tested_rates.min() < tested_rates[best]:
        advice += " Another has a lower test rate, but the test takes no part in a choice."

    if asking is None:
        reason = "This study does not set a dCRF beside the network without one."
        return Opening(NOT_SHOWN, [reason], advice, picture)
    if failed := [label for label in (crf, plain) if validated[label] >= UNLEARNED]:
        reason = (
            f"“{failed[0]}” has a word error rate of {validated[failed[0]]:.0%} on validation, so "
            "it has not learned the task. Train for more epochs, or on more speech."
        )
        return Opening(NOT_SHOWN, [reason], advice, picture)
    speakers = by_speaker(asking, utterances)
    title = asking.conditions[asking.test.condition.iloc[0]]["title"]
    if (gap := difference(speakers, title, crf, plain)) is None:
        return Opening(NOT_SHOWN, ["That takes at least two test speakers."], advice, picture)
    answer = answer_of(gap.high < 0, gap.low > 0)
    reasons = [
        f"The dCRF {'lowers' if gap.mean <= 0 else 'raises'} the word error rate by "
        f"{points(gap.mean)}{', which could be chance' * (answer == NOT_SHOWN)}."
    ]
    if points(gap.mean) == points(0):
        reasons = ["The word error rate is the same with the dCRF as without it."]
    if gap := difference(speakers, title, crf, control):
        verb = "beats" if gap.high < 0 else "loses to" if gap.low > 0 else "is not shown to beat"
        reasons.append(f"It {verb} the same layer with a softmax in its place.")
    caution = (
        f"This rests on uncorrected 95% intervals over {speakers.song.nunique()} test speakers, "
        f"who say {asking.test.words.iloc[0]:,} words."
    )
    return Opening(answer, reasons, advice, picture, [caution])
