"""What a reader must be told about some of this task's systems, settings and conditions."""

from collections.abc import Iterator

from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import Section
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.wording import capitalised
from dcrf_bench.tasks.louder_voice.report.ratios import headline_ratio

UNEVEN = 2.5  # how many times one variant's spread must be another's, to be remarked on
ON_SETTINGS = {
    "model.gamma": "Dividing the scores and the transitions by γ gives the same output as a "
    "temperature of γ. Both are learned, so training at another γ only rescales their starting "
    "values and their step sizes. This sweep is therefore about optimisation, not about what the "
    "model can express.",
    "evaluation.gamma": "Here a trained model stays fixed, and only the temperature at which it "
    "decodes changes. A low γ commits to the single best path, and a high one flattens the output. "
    "This is a different experiment from training at each γ, where the weights adapt to it.",
    "split.train_songs": "Every run takes the same number of steps, on the first so many songs.",
}
ON_DECODERS = (
    "The scores that enter the chain are decoded by their maximum in each frame, by the maximum "
    "of the posterior marginals, and by the best path. The marginals are a dCRF's own output. Its "
    "scores were trained to work with its transitions, so their per-frame maximum is not the "
    "model “No module”."
)
ON_INTERFERERS = (
    "With several interferers the ratio is to their summed energy, so each one alone lies further "
    "below the target than a single interferer does."
)


def add_remarks(section: Section, experiment: Experiment) -> None:
    """Explain what the experiment varies, and say which frames and pairs were scored."""
    ways, ratio = experiment.conditions.values(), headline_ratio(experiment)
    rows = experiment.tests[experiment.tests.sir_db == ratio]
    section.blocks[:0] = filter(None, map(ON_SETTINGS.get, experiment.grid))
    if len({way["decoder"] for way in ways}) > 1:
        section.blocks.insert(0, ON_DECODERS)
        label = rows.label.iloc[-1]
        means = rows[rows.label == label].groupby("condition_title").accuracy.mean()
        section.finding = (
            f"For “{label}” at {ratio:g} dB, the best decoder is “{means.idxmax()}” "
            f"({means.max():.3f}), and the worst is “{means.idxmin()}” ({means.min():.3f})."
        )
    if any(way["interferers"] > 1 for way in ways):
        section.blocks.append(ON_INTERFERERS)
    if any(way["frames"] != "all" for way in ways):
        frames = rows.groupby("condition_title", sort=False).active.first()
        counts = "; ".join(f"{count:,.0f} ({name})" for name, count in frames.items())
        section.blocks.append(f"The frames scored at {ratio:g} dB are {counts}.")
    if left_out := int(experiment.headline_rows.pairs_left_out.max()):
        section.blocks.append(
            f"{left_out} test pairs are left out, because their target has no active frame."
        )
    spread = experiment.headline_rows.groupby("temporal").accuracy.std()
    plain = experiment.seeds >= 3 and len(ways) == 1 and not experiment.cross_validated
    once = all(
        rows.label[rows.temporal == each].nunique() == 1 for each in ("dcrf_t", "dcrf_t_band")
    )
    if plain and once and spread["dcrf_t"] > UNEVEN * spread["dcrf_t_band"]:
        section.finding += (
            f" The band start steadies dCRF-T: the spread of its seeds falls from "
            f"{spread['dcrf_t']:.3f} to {spread['dcrf_t_band']:.3f}."
        )


def cautions(experiment: Experiment) -> Iterator[str]:
    """Yield what must be said beside a claim about the experiment's systems."""
    if any("hmm" in name and name in experiment.report.systems for name in experiment.systems):
        yield "An HMM is trained on labels with their octaves, which the paper's modules never see."
    if "dcrf_streams" in experiment.systems and "bach10" in set(experiment.metrics.dataset):
        yield "“dCRF streams” was designed on seven of Bach10's ten chorales, 04 to 10."
        yield "In Bach10 a voice is always one instrument, which may flatter that model."


def advice(study: ReportedStudy) -> str:
    """Recommend the best on validation, with what the streams and the DNN-HMM each require."""
    leading = study.leading
    streams, hybrid, oracle = map(study.system_title, ("dcrf_streams", "dnn_hmm", "dcrf_t_told"))
    scores = leading.validated[[oracle not in label for label in leading.validated.index]]
    if scores.nunique() < 2:
        return ""
    best, second = scores.nlargest(2).index
    general = second if best == streams else best
    choice = f"“{general}”"
    alike = (each for each in study.experiments if each.splits == leading.splits)
    if general != hybrid and any(each.validated.get(hybrid, 0) > scores[general] for each in alike):
        choice = f"a {hybrid} if your labels have octaves, and {choice} if not"
    if best != streams:
        return f"{capitalised(choice)}. That is chosen on validation."
    return (
        f"“{streams}”, our model that follows both voices, if there are two and one stays the "
        f"louder. Otherwise {choice}. All are chosen on validation."
    )
