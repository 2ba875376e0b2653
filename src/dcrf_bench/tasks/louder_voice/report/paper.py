"""The paper's own accuracies, on ChoraleBricks, and where a study departs from its protocol."""

from math import nan

from dcrf_bench.report.experiment import SYSTEM, Experiment
from dcrf_bench.report.page import Section
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.tasks.louder_voice.report.ratios import PAPER_RATIOS, headline_ratio
from dcrf_bench.tasks.louder_voice.settings import RunSettings, TrainingSettings

CITATION = (
    "S. Strahl, J. Zeitler and M. Müller, “On the Use of Differentiable Viterbi Decoding for "
    "Linear-Chain CRFs”, EUSIPCO 2026, pp. 396–400"
)
# By module and ratio in dB: mean and standard deviation over five seeds, where we know them.
ACCURACY: dict[str, dict[float, tuple[float, float]]] = {
    "none": {20: (0.972, nan), 10: (0.923, 0.011), 5: (0.819, 0.014), 2: (0.714, 0.004)},
    "bilstm": {10: (0.974, 0.002), 5: (0.895, 0.007), 2: (0.775, 0.008)},
    "dcrf": {10: (0.946, 0.005), 5: (0.844, 0.004), 2: (0.728, 0.002)},
    "dcrf_t": {10: (0.972, 0.004), 5: (0.892, 0.016), 2: (0.763, 0.011)},
}


def add_published(section: Section, experiment: Experiment) -> None:
    """If the leading experiment is the paper's, add the paper's table and compare their orders."""
    variants = experiment.by_label.values()
    labels = {each.system: each.label for each in variants if each.system in ACCURACY}
    plain = experiment.grid == [SYSTEM] and not any(each.case for each in variants)
    if not experiment.leads or not plain or len(labels) < 2:
        return
    columns = [Column("Published, on ChoraleBricks", list(labels.values()))]
    for ratio in PAPER_RATIOS:
        means, deviations = zip(*(ACCURACY[m].get(ratio, (nan, nan)) for m in labels), strict=True)
        column = Column.of(
            experiment.measure, f"{ratio:g} dB", means, deviations, quantity="Published accuracy"
        )
        columns.append(column)
    caution = (
        "The paper's split of the songs is unknown, so its test songs may differ from ours."
        if experiment.datasets == ["choralebricks"]
        else "They are from other data: compare the order of the modules, not the levels."
    )
    caption = (
        f"The accuracies that the paper gives. {caution} A dash is a figure that the paper does "
        "not have, or that we lack."
    )
    table = Table(f"{experiment.name}.published", caption, "ChoraleBricks", columns)
    section.blocks.insert(1, table)
    ratio, ours = headline_ratio(experiment), experiment.means()
    if all(ratio in ACCURACY[module] and labels[module] in ours for module in labels):
        theirs = [labels[m] for m in sorted(labels, key=lambda m: -ACCURACY[m][ratio][0])]
        section.finding += (
            " The paper's modules come in the same order as in the paper."
            if ours[theirs].is_monotonic_decreasing
            else f" The paper has its own modules in another order: {', '.join(theirs)}."
        )


def departures(experiment: Experiment) -> str:
    """Name the settings of an experiment that are not the protocol's."""
    varied, found = {*experiment.grid, *experiment.search, SYSTEM}, []
    for section in ("features", "mixing", "model", "training"):
        defaults = RunSettings.model_fields[section].default.model_dump(mode="json")
        for key, default in ((f"{section}.{name}", value) for name, value in defaults.items()):
            if key not in varied and (value := experiment.settings.get(key, default)) != default:
                rows = experiment.variants.values()
                shared = all(row.settings.get(key, value) == value for row in rows)
                usual = "unset" if default is None else default
                found.append(f"{key} is {value if shared else 'set for each row'}, not {usual}")
    if not found:
        return ""
    start = (
        "Trained for less than in the paper" if _shorter(experiment) else "Not the paper's protocol"
    )
    return (
        f"{start}: {'; '.join(found)}. Such changes suit some modules better than others, so their "
        "order can differ from that under the paper's protocol."
    )


def _shorter(experiment: Experiment) -> bool:
    """Tell whether each training track is the target for fewer seconds than in the paper."""
    paper, settings = TrainingSettings(), experiment.settings
    data = experiment.by_label[experiment.labels[0]].data
    songs = experiment.study.results.summary["data"][data]["songs"]
    tracks = sum(len(song["tracks"]) for song in songs if song["split"] == "train")
    segments = settings["training.segments_per_epoch"]
    turns = segments / tracks if segments else 1
    seconds = turns * settings["training.epochs"] * settings["training.segment_seconds"]
    return seconds < paper.epochs * paper.segment_seconds
