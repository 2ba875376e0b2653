"""Seeing which files some code hands to libraries, which may open them from C or Rust.

Python's audit events miss those. So this looks at the names themselves: what the code passes to
a library, and what a call such as `os.path.join` returns to it.
"""

import ast
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

# Calls that only spell a path, so that an argument which holds them can be worked out twice.
_SPELLING = {"str", "Path", "format", "encode", "join", "joinpath", "dirname", "abspath", "resolve"}
_MOST_LISTED = 1000  # a longer list is data, and not names of files


@contextmanager
def named_paths(is_watched: Callable[[Path], bool]) -> Iterator[dict[Path, int]]:
    """Yield the files that code in a watched file names in the block, each with its time then."""
    tracer, before = _Tracer(is_watched), sys.gettrace()
    sys.settrace(tracer.on_call)
    try:
        yield tracer.files
    finally:
        sys.settrace(before)


class _Tracer:
    def __init__(self, is_watched: Callable[[Path], bool]) -> None:
        self.files: dict[Path, int] = {}
        self.folders: tuple[str, ...] = ()  # that a library in Python was given
        self.is_watched = cache(lambda name: Path(name).is_file() and is_watched(Path(name)))
        self.calls_in = cache(_calls_by_line)

    def on_call(self, frame: FrameType, event: str, value: Any) -> Any:
        """Note the arguments of a library's Python function, and choose the calls to follow."""
        if self._runs_watched_code(frame):
            return self.on_step
        direct = self._runs_watched_code(frame.f_back)
        package = frame.f_globals.get("__name__", "").partition(".")[0] if direct else ""
        if direct and package not in sys.stdlib_module_names:
            for argument in frame.f_locals.values():
                for folder in self._note(argument):
                    self.folders += (str(folder), str(folder.absolute()))
        frame.f_trace_lines = False
        return self.on_step if direct or self.folders else None

    def on_step(self, frame: FrameType, event: str, value: Any) -> Any:
        """Note a name that is returned. Work out a line's arguments, as native code tells none."""
        if event == "return" and type(value) is str:
            if value.startswith(self.folders) or self._runs_watched_code(frame.f_back):
                self._note(value)
        elif event == "line":
            for function, arguments in self.calls_in(frame.f_code.co_filename)[frame.f_lineno]:
                folders = self._note([_evaluate(argument, frame) for argument in arguments])
                if folders and function and _is_native(_evaluate(function, frame)):
                    self._note([path for folder in folders for path in folder.rglob("*")])
        return self.on_step

    def _runs_watched_code(self, frame: FrameType | None) -> bool:
        return frame is not None and self.is_watched(frame.f_code.co_filename)

    def _note(self, value: Any, depth: int = 1) -> list[Path]:
        """Keep the files that a value or a list of values names, and return its folders."""
        folders = []
        for name in value[:_MOST_LISTED] if type(value) in (list, tuple) else [value]:
            if type(name) in (list, tuple) and depth:
                folders += self._note(name, depth - 1)
            elif isinstance(name, str | bytes | Path):
                with suppress(OSError, ValueError):  # most texts are no names of files
                    path = Path(os.fsdecode(name))
                    if path.is_file():
                        whole = Path(os.path.normpath(path.absolute()))
                        self.files.setdefault(whole, path.stat().st_mtime_ns)
                    elif path.is_dir() and not Path.cwd().is_relative_to(path.resolve()):
                        folders.append(path)
        return folders


def _calls_by_line(file: str) -> dict[int, list[tuple[CodeType | None, list[CodeType]]]]:
    """Compile the function and the arguments of each call, where they have no side effects."""
    calls = defaultdict(list)
    with suppress(SyntaxError, ValueError):  # it was edited since it was imported
        for node in ast.walk(ast.parse(Path(file).read_bytes())):
            if isinstance(node, ast.Call):
                given = [*node.args, *(keyword.value for keyword in node.keywords)]
                arguments = list(filter(None, map(_compile, given)))
                calls[node.lineno].append((_compile(node.func), arguments))
    return calls


def _compile(expression: ast.expr) -> CodeType | None:
    if isinstance(expression, ast.Starred):
        return _compile(expression.value)
    for node in ast.walk(expression):
        if isinstance(node, ast.Call):
            if getattr(node.func, "attr", getattr(node.func, "id", "")) not in _SPELLING:
                return None
        elif isinstance(
            node, ast.comprehension | ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom
        ):
            return None
    return compile(ast.Expression(expression), "<argument>", "eval")


def _evaluate(code: CodeType, frame: FrameType) -> Any:
    try:
        return eval(code, frame.f_globals, frame.f_locals)
    except Exception:  # the line itself may not get that far
        return None


def _is_native(function: Any) -> bool:
    """Say whether this is a library's compiled code, inside which nothing can be followed."""
    module, name = getattr(function, "__module__", None), getattr(function, "__name__", "")
    if not module or (module in sys.stdlib_module_names and hasattr(sys.modules[module], name)):
        return False
    parts = (function.__new__, function.__init__) if inspect.isclass(function) else (function,)
    return not any(hasattr(part, "__code__") for part in parts)
