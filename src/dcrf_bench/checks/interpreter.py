"""Running the Triton kernels on the CPU, as NumPy calls."""

import os
import sys
import warnings
from typing import Any


def start() -> None:
    """Have this process interpret kernels. Triton decides that when it is imported."""
    if "triton" in sys.modules and not is_on():
        raise RuntimeError("the interpreter must be chosen before Triton is imported")
    os.environ["TRITON_INTERPRET"] = "1"
    # A card takes the log of 0, and overflows to -inf, in silence.
    warnings.filterwarnings("ignore", "(divide by zero|overflow)", RuntimeWarning, "triton")
    _set_up_once_a_launch()


def is_on() -> bool:
    import triton

    return bool(triton.knobs.runtime.interpret)


def _set_up_once_a_launch() -> None:
    """The interpreter sets itself up again in each nested call, which takes most of its time."""
    from triton.runtime import interpreter

    original = interpreter.InterpretedFunction.__call__
    ready: set[str] = set()

    def call(function: Any, *arguments: Any, **keywords: Any) -> Any:
        if function.fn.__module__ in ready:
            return function.rewrite()(*arguments, **keywords)
        ready.add(function.fn.__module__)
        return original(function, *arguments, **keywords)

    interpreter.InterpretedFunction.__call__ = call
