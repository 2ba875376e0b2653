"""A model that the user brings."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from dcrf_bench.common.errors import InputError
from dcrf_bench.settings.fields import Settings

_EXPONENT = re.compile(r"[-+]?[\d.]+[eE][-+]?\d+")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class OwnModel(Settings):
    source: str
    """Its file, from the study folder, and its class: `my_model.py:Gru`."""
    role: str = "temporal"
    """A `temporal` module or a `front_end`; or a model from spectra (`whole`) or from `audio`."""
    frozen: bool = False
    """It is not trained, only validated and tested."""
    every_seed: bool = False
    """Test a frozen model with each seed and not with one, since its weights are random."""
    settings: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], JsonValue] = Field(
        default_factory=dict
    )
    """Keyword arguments of the class, with their defaults. Their dotted keys are `NAME.KEY`."""
    files: dict[str, str | None] = Field(default_factory=dict, repr=False)
    """The digest of each file that it reads, which the planner fills in."""
    traits: tuple[str, ...] = Field(default=(), repr=False)
    """What its check found that changes its training or decoding, which the planner fills in."""

    @model_validator(mode="after")
    def _frozen_or_trained(self) -> Self:
        if self.frozen and self.role == "front_end":
            raise ValueError("a front end is trained; freeze its weights by requires_grad_(False)")
        if self.every_seed and not self.frozen:
            raise ValueError("every_seed needs `frozen: true`; a trained model has every seed")
        return self

    @field_validator("source")
    @classmethod
    def _file_and_class(cls, source: str) -> str:
        if not re.fullmatch(r".+\.py:\w+", source):
            raise ValueError("expected a file and a class, such as my_model.py:Gru")
        return source

    @field_validator("settings")
    @classmethod
    def _numbers(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return {key: _number(value) for key, value in settings.items()}

    @property
    def file(self) -> Path:
        return Path(self.source.rpartition(":")[0]).expanduser()

    @property
    def reading(self) -> str:
        """Name what decides its traits and the files that it reads. Searches vary numbers."""
        named = {k: v for k, v in self.settings.items() if type(v) not in (int, float)}
        return json.dumps([self.source, self.role, self.frozen, named], sort_keys=True)

    @property
    def class_name(self) -> str:
        return self.source.rpartition(":")[2]


def like_default(key: str, value: Any, default: Any) -> Any:
    """Give a value the type of its default, so that a search knows whole numbers."""
    value, kind = _number(value), type(default)
    if kind in (int, float) and type(value) in (int, float) and kind(value) == value:
        return kind(value)
    if kind in _KINDS and value is not None and type(value) is not kind:
        advice = f"; write its default as {default}.0 to allow fractions" if kind is int else ""
        raise InputError(f"{key}: expected {_KINDS[kind]} (got {value!r}){advice}")
    return value


def _number(value: Any) -> Any:
    """Read 1e-3 as a number, which YAML reads as text."""
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value
