"""Lists the layer's files for its wheel. Hatch's `exclude` cannot reach outside this folder."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LayerSource(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root).parent / "src"
        for path in [source / "dcrf_bench/__init__.py", *source.glob("dcrf_bench/crf/**/*.py")]:
            build_data["force_include"][str(path)] = path.relative_to(source).as_posix()
