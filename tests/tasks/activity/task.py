from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.common.lazy import on_first_use
from dcrf_bench.datasets.catalogue import KnownDatasetSettings
from dcrf_bench.settings.fields import Positive, Settings
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.task import Task
from dcrf_bench.temporal.catalogue import BandSettings, ModuleSettings, module_rows, own_roles

features, training = on_first_use(__package__, "features training")


class ModelSettings(ModuleSettings):
    temporal: str = "threshold"


class ThresholdSettings(Settings):
    start: Positive = 5.0


class RunSettings(BaseRunSettings):
    dataset: KnownDatasetSettings = KnownDatasetSettings()
    features: FeatureSettings = FeatureSettings()
    model: ModelSettings = ModelSettings()
    band: BandSettings = BandSettings()
    threshold: ThresholdSettings = ThresholdSettings()


NETWORK = SystemEntry("", f"{__package__}.training:Network")
THRESHOLD = SystemEntry("A threshold", f"{__package__}.training:Threshold", reads=("threshold",))

TASK = Task(
    name="activity",
    own_settings=RunSettings,
    systems=module_rows(NETWORK) | {"threshold": THRESHOLD},
    roles=own_roles(NETWORK),
    measure=Measure(
        "error",
        "error rate",
        higher_is_better=False,
        worst=1,
        numerator="wrong",
        denominator="frames",
    ),
    features=features,
    batches=training,
    evaluation=training,
)
