"""The report's first screen: whether the dCRF helps, and what to use."""

import pandas as pd

from dcrf_bench.report.blocks import Opening, Picture
from dcrf_bench.report.plots import opening_picture
from dcrf_bench.report.wording import NOT_SHOWN, answer_of, points
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.louder_voice.report.experiment import NAMING, RatioExperiment
from dcrf_bench.tasks.louder_voice.report.sections.cross_validation import by_song, compare
from dcrf_bench.tasks.louder_voice.report.terms import cautions

CRFS = [NAMING.system(name) for name in ("dcrf", "dcrf_t", "dcrf_t_band")]
ALONE, STREAMS, HYBRID = map(NAMING.system, ("none", "dcrf_streams", "dnn_hmm"))
RIVALS = {
    NAMING.system("bilstm"): "a recurrent network (BiLSTM)",
    HYBRID: "a classic hidden Markov system (DNN-HMM)",
}


def opening(results: Results, leading: RatioExperiment, others: list[RatioExperiment]) -> Opening:
    ratio = leading.main_ratio
    folded = [
        each
        for each in (leading, *others)
        if each.declared["compare"] and "model.temporal" in each.grid and each.data == leading.data
    ]
    songs = [by_song(each, results.items) for each in folded]
    duels = _duels(folded, songs, ratio)
    if (duels.rival == ALONE).any():
        answer, reasons = _from_cross_validation(duels, ratio)
        picture = _by_song(leading, pd.concat(songs), ratio)
    else:
        answer, reasons = NOT_SHOWN, _from_one_split(results, leading)
        picture, folded = _by_seed(leading), []
    said = [caution for each in (leading, *folded) for caution in cautions(each)]
    return Opening(answer, reasons, _advice(leading, others), picture, list(dict.fromkeys(said)))


def _duels(folded: list[RatioExperiment], songs: list[pd.DataFrame], ratio: float) -> pd.DataFrame:
    """The declared comparisons of a dCRF with another system, as the dCRF's `gain`."""
    rows = []
    for experiment, own in zip(folded, songs, strict=True):
        for row in compare(experiment, own).query("sir_db == @ratio").itertuples():
            for crf, rival, sign in ((row.first, row.second, 1), (row.second, row.first, -1)):
                if crf in CRFS and rival not in CRFS:
                    rows.append(
                        (crf, rival, sign * row.mean, row.winner == crf, row.winner == rival)
                    )
    return pd.DataFrame(rows, columns=["crf", "rival", "gain", "won", "lost"])


def _from_cross_validation(duels: pd.DataFrame, ratio: float) -> tuple[str, list[str]]:
    alone = duels[duels.rival == ALONE]
    answer, gain = answer_of(alone.won.any(), alone.lost.any()), alone.gain.mean()
    sizes = alone.gain[alone.gain * gain >= 0].abs()
    amount = " to ".join(dict.fromkeys(points(each) for each in (sizes.min(), sizes.max())))
    reasons = [
        f"With the louder voice {ratio:g} dB ahead, a dCRF {'adds' if gain >= 0 else 'costs'} "
        f"{amount.replace(' points to', ' to')} of accuracy"
        f"{', which could be chance' * (answer == NOT_SHOWN)}."
    ]
    named = None
    for rival, name in RIVALS.items():
        if len(own := duels[duels.rival == rival]):
            best = own.loc[own.gain.idxmax()]
            subject, named = "It" if best.crf == named else f"The variant “{best.crf}”", best.crf
            if best.won or best.lost:
                verb = "beats" if best.won else "loses to"
                reasons.append(f"{subject} {verb} {name}, by {points(best.gain)}.")
            else:
                reasons.append(f"{subject} is not shown to be better or worse than {name}.")
    return answer, reasons


def _from_one_split(results: Results, leading: RatioExperiment) -> list[str]:
    means = leading.test_means(leading.main_ratio)
    validated = leading.validation.groupby("label").accuracy.mean()
    crfs = validated[validated.index.isin(CRFS) & validated.index.isin(means.index)]
    if crfs.empty or ALONE not in means:
        return ["This study does not set a dCRF beside the network without one."]
    gain = means[crfs.idxmax()] - means[ALONE]
    manifest = results.summary["data"][next(iter(leading.variants.values()))["data"]]
    songs = sum(song["split"] == "test" for song in manifest["songs"])
    return [
        f"With the louder voice {leading.main_ratio:g} dB ahead, “{crfs.idxmax()}” "
        f"{'adds' if gain >= 0 else 'costs'} {points(gain)} of accuracy here.",
        f"But that is one split with {songs} test song{'s' * (songs != 1)}, and only a "
        "cross-validation can show that it holds for other music.",
    ]


def _advice(leading: RatioExperiment, others: list[RatioExperiment]) -> str:
    """Chosen on validation, like everything else."""
    rows = leading.validation
    if "split.fold" in leading.grid:
        rows = leading.with_setting(rows, "split.fold")
    rows = rows[rows.temporal != "dcrf_t_told"]
    scores = rows.groupby("label", sort=False).accuracy.mean().nlargest(2)
    ranked = scores.index
    if scores.nunique() < 2:
        return ""
    general = ranked[int(ranked[0] == STREAMS)]
    choice = f"“{general}”"
    alike = [each for each in others if _songs_of(each) == _songs_of(leading)]
    hybrids = (each.validation.accuracy[each.validation.label == HYBRID] for each in alike)
    if general != HYBRID and any(each.mean() > scores[general] for each in hybrids):
        choice = f"a {HYBRID} if your labels have octaves, and {choice} if not"
    if ranked[0] != STREAMS:
        return f"{choice[0].upper()}{choice[1:]}. That is chosen on validation."
    return (
        f"“{STREAMS}”, our model that follows both voices, if there are two and one stays the "
        f"louder. Otherwise {choice}. All are chosen on validation."
    )


def _songs_of(experiment: RatioExperiment) -> set[str]:
    """The ids of its data with their splits."""
    return {variant["data"] for variant in experiment.variants.values()}


def _by_song(leading: RatioExperiment, songs: pd.DataFrame, ratio: float) -> Picture:
    scores = songs[songs.sir_db == ratio].drop_duplicates(["label", "song"])
    caption = f"Mean accuracy in cross-validation on {leading.data}."
    axis, single = f"Frames right, at {ratio:g} dB", f"one of {scores.song.nunique()} songs"
    scores = scores.assign(score=scores.accuracy)
    return opening_picture(scores, leading.looks, axis, caption, single)


def _by_seed(leading: RatioExperiment) -> Picture:
    leading, choice = leading.drawable()
    rows = leading.test[leading.test.sir_db == leading.main_ratio]
    caption = f"Mean test accuracy on {leading.data}.{choice}"
    axis = f"Frames right, at {leading.main_ratio:g} dB"
    return opening_picture(rows.assign(score=rows.accuracy), leading.looks, axis, caption)
