from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.datasets.catalogue import KnownDatasetSettings
from dcrf_bench.settings.run import BaseRunSettings, SystemChoice
from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.task import Task


class ModelSettings(SystemChoice):
    temporal: str = "threshold"


class RunSettings(BaseRunSettings):
    dataset: KnownDatasetSettings = KnownDatasetSettings()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()


TASK = Task(
    __package__,
    RunSettings,
    systems={"threshold": SystemEntry("A threshold", f"{__package__}.threshold:Threshold")},
    roles={},
    measure=Measure(
        "error",
        "error rate",
        higher_is_better=False,
        worst=1,
        numerator="wrong",
        denominator="frames",
    ),
)
