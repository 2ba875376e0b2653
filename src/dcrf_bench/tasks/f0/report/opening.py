"""The report's first screen: whether the dCRF helps, and what to use."""

import pandas as pd

from dcrf_bench.report.blocks import Opening
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.plots import opening_picture
from dcrf_bench.report.wording import NOT_SHOWN, answer_of, listed, points
from dcrf_bench.tasks.f0.report import differences

RIVALS = {
    "bilstm": "a recurrent network (BiLSTM)",
    "none_viterbi": "Viterbi decoding after training",
}


def opening(leading: Experiment, clips: pd.DataFrame, title: str, where: str) -> Opening:
    """`title` is the condition that is quoted, and `where` says it in a sentence."""
    system, measure = leading.naming.system, leading.measure
    validated = leading.validation.groupby("label", sort=False)[measure.name].mean()
    advice = f"“{validated.idxmax()}”, the best of these on validation." * (len(validated) > 1)
    drawn, choice = leading.drawable()
    rows = drawn.every_test[drawn.every_test.tested == title]
    caption = f"Mean test {measure.title} in the condition “{title}”."
    axis = measure.title[0].upper() + measure.title[1:]
    picture = opening_picture(
        rows.assign(score=rows[measure.name]), leading.looks, axis, caption + choice
    )

    if not {system("dcrf"), system("none")} <= set(leading.labels):
        reason = "This study does not set a dCRF beside the network without one."
        return Opening(NOT_SHOWN, [reason], advice, picture)
    gaps = differences.over_songs(leading, clips, system("dcrf"))
    gaps = gaps[gaps.tested == title].set_index("label")
    if system("none") not in gaps.index:
        return Opening(NOT_SHOWN, ["That takes at least two test songs."], advice, picture)
    alone = gaps.loc[system("none")]
    answer = answer_of(alone.low > 0, alone.high < 0)
    doubt = ", which could be chance" * (answer == NOT_SHOWN)
    reasons = [
        f"{where}, training through the dCRF {'adds' if alone['mean'] >= 0 else 'costs'} "
        f"{points(alone['mean'])} of {measure.title}{doubt}."
    ]
    rivals = gaps.rename(index={system(name): text for name, text in RIVALS.items()})
    rivals = rivals[rivals.index.isin(RIVALS.values())]
    for words, own in (
        ("It beats", rivals[rivals.low > 0]),
        ("It loses to", rivals[rivals.high < 0]),
        ("It is not shown to differ from", rivals[(rivals.low <= 0) & (rivals.high >= 0)]),
    ):
        if len(own):
            reasons.append(f"{words} {listed(own.index)}.")
    caution = (
        f"This rests on uncorrected 95% intervals over {alone.songs} test songs, of one split."
    )
    return Opening(answer, reasons, advice, picture, [caution])
