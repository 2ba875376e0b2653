"""Systems, settings and variants in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.settings.systems import SystemEntry


@dataclass(frozen=True)
class Naming:
    systems: Mapping[str, SystemEntry]
    settings: Mapping[str, str] = field(default_factory=dict)  # those that have a better name
    song: str = "song"  # what the data are split by

    def system(self, name: str) -> str:
        return self.systems[name].title if name in self.systems else name

    def setting(self, key: str) -> str:
        section, _, name = key.partition(".")
        return self.settings.get(key, name if section in ("model", "training", "split") else key)

    def describe(
        self, values: dict[str, Any], rounded: tuple[str, ...] = (), case: str | None = None
    ) -> str:
        """Settings in words, with three digits for those in `rounded`."""
        parts = [case] if case else []
        for key, value in values.items():
            if key == "model.temporal":
                parts.append(self.system(value))
            elif key == "dataset.name":
                parts.append(f"Trained on {DATASETS[value].title}")
            elif isinstance(value, float):
                parts.append(f"{self.setting(key)} = {value:.{3 if key in rounded else 12}g}")
            else:
                text = str(value).lower() if isinstance(value, bool) else value
                parts.append(f"{self.setting(key)} = {'unset' if value is None else text}")
        return ", ".join(parts) or "Default settings"

    def label(self, variant: dict[str, Any], searched: list[str]) -> str:
        values = variant["changes"] | {key: variant["settings"][key] for key in searched}
        label = self.describe(values, tuple(searched), variant["case"])
        if searched:
            label += " (tuned)" if variant["tuned"] else " (untuned)"
        return label


class SystemNaming(Naming):
    def label(self, variant: dict[str, Any], searched: list[str]) -> str:
        """A variant that changes nothing goes by its system."""
        if variant["changes"] or variant["case"] or searched:
            return super().label(variant, searched)
        return self.system(variant["settings"]["model.temporal"])
