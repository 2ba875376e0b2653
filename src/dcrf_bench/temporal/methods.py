"""The optional methods of a module: finding those that can be called, and naming near misses."""

import difflib
import inspect
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any, NamedTuple

from torch import nn

# Names by which other libraries and habits mean a loss, a decoder or an optimiser.
_LOOKALIKES = (
    *("compute_loss", "criterion", "loss_fn", "training_step", "validation_step"),
    *("predict", "decode", "configure_optimizers", "optimizer", "scheduler"),
)


class Hook(NamedTuple):
    """An optional method. Its arguments are given by name, so that it cannot mistake one."""

    offered: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()  # it must take one of these
    takes_first: str | None = None  # an argument that is given by position, under any name

    def describe(self) -> str:
        first = [f"{self.takes_first} first"] if self.takes_first else []
        named = [f"any of {', '.join(self.offered)}, by these names"] if self.offered else []
        return ", then ".join(first + named)


TRAINING_HOOKS = {
    "make_optimizer": Hook(("lr", "weight_decay"), takes_first="the parameters"),
    "make_schedule": Hook(("epochs", "steps"), takes_first="the optimiser"),
}


class Method(NamedTuple):
    """A method, which is given only the named arguments that it asks for."""

    function: Callable[..., Any]
    asks: tuple[str, ...]

    def __call__(self, *first: Any, **offered: Any) -> Any:
        return self.function(*first, **{name: offered[name] for name in self.asks})


def find_method(module: nn.Module, name: str, hook: Hook) -> Method | None:
    """Return the module's method, or None if it has none that takes the hook's arguments."""
    if not inspect.isroutine(function := getattr(module, name, None)):
        return None
    signature, first = inspect.signature(function), [None] * bool(hook.takes_first)
    asks = tuple(key for key in list(signature.parameters)[len(first) :] if key in hook.offered)
    try:
        signature.bind(*first, **dict.fromkeys(asks))
    except TypeError:
        return None
    return Method(function, asks) if not hook.needed or {*asks} & {*hook.needed} else None


def misfit(module: nn.Module, hooks: Mapping[str, Hook]) -> str | None:
    """Explain a method that has a hook's name and other arguments, unless it is a helper."""
    for name, hook in hooks.items():
        method = getattr(module, name, None)
        fits = find_method(module, name, hook) or name in _used_names(module)
        if inspect.isroutine(method) and not fits:
            needed = f". It needs one of {', '.join(hook.needed)}" if hook.needed else ""
            return (
                f"{name}{inspect.signature(method)} cannot be called: it must take "
                f"{hook.describe()}{needed}. To go without it, rename it"
            )
    return None


def near_misses(module: nn.Module, hooks: Mapping[str, Hook], called: list[str]) -> list[str]:
    """Return the names that look like a hook, and that neither the harness nor the module uses."""
    names = {*vars(module), *dict(module.named_children()), *dict(_own_functions(module))}
    return [
        name
        for name in sorted(names - {*called, *_used_names(module)})
        if name in _LOOKALIKES or difflib.get_close_matches(name, hooks, cutoff=0.8)
    ]


def _own_functions(module: nn.Module) -> Iterator[tuple[str, Any]]:
    for kind in type(module).__mro__:
        if kind.__module__.partition(".")[0] not in ("torch", "lightning", "pytorch_lightning"):
            found = ((name, getattr(kind, name, None)) for name in vars(kind))
            yield from (pair for pair in found if hasattr(pair[1], "__code__"))


def _used_names(module: nn.Module) -> set[str]:
    """Return the names in the code of the module's methods, but for its constructor."""
    functions = (each for name, each in _own_functions(module) if name != "__init__")
    return {name for each in functions for name in _names(inspect.unwrap(each).__code__)}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
