"""This patch makes Triton's interpreter quicker."""

from typing import Any


def set_up_once_a_launch() -> None:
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
