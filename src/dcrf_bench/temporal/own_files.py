"""Importing a user's model, and finding the files that it reads."""

import ast
import importlib
import importlib.util
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import nn

from dcrf_bench.common.digests import PACKAGE, content_digest, read_code
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.named_paths import named_paths
from dcrf_bench.common.watching import Use, watching
from dcrf_bench.settings.own_models import OwnModel

# Libraries, the system and compilers' caches, which would tie an id to one machine.
_INSTALLED: tuple[str | Path, ...] = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    PACKAGE,
    *("/dev", "/etc", "/proc", "/sys", "/usr"),
)
_INSTALLED_PARTS = {"site-packages", "__pycache__", ".triton"}
_CACHES = (".nbi", ".nbc", ".lock")
_added: list[str] = []  # to sys.path, for the last model; another study may have the same names


def import_model(model: OwnModel) -> ModuleType:
    """Import a model's file and its helpers afresh, so that it is the code on disk that runs."""
    imports = read_code(model.file).imports  # explains a missing file, or a slip of syntax
    for name, expected in model.files.items():
        if content_digest(Path(name)) != expected:
            raise InputError(
                f"{name} is no longer the code of this run. Run the study again, to train it anew"
            )
        if expected and name.endswith(".py"):
            imports = imports + read_code(Path(name)).imports
    if any(name.partition(".")[0] == "librosa" for name in imports):
        importlib.import_module("dcrf_bench.patches.safe_librosa")  # its jobs run side by side
    path, home = model.file.resolve(), Path.cwd().resolve()
    # Last, so that they hide no installed package.
    sys.path[:] = [folder for folder in sys.path if folder not in _added]
    _added[:] = [folder for folder in map(str, (path.parent, home)) if folder not in sys.path]
    sys.path += _added
    sys.dont_write_bytecode = True  # which can miss an edit within the same second
    _forget_own_modules()
    package = path.parent.relative_to(home).parts if path.is_relative_to(home) else ()
    spec = importlib.util.spec_from_file_location(".".join([*package, "own_model"]), path)
    assert spec
    module = importlib.util.module_from_spec(spec)
    # A seed that is set on import must not replace the run's.
    with torch.random.fork_rng(devices=[]):
        sys.modules[spec.name] = module
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@contextmanager
def files_read(model: OwnModel) -> Iterator[dict[str, str | None]]:
    """Yield a mapping, which then holds the digest of each file that was read in the block."""
    read: dict[Path, str | None] = {}
    written: set[Path] = set()

    def note(path: Path, use: Use) -> None:
        if use == "write":
            written.add(path)
        elif use == "read" and path.suffix == ".py" and not _is_at_home(path):
            return  # a warning or a traceback quotes the program that called us
        elif path not in read and _is_own(path) and (path.exists() or _is_at_home(path)):
            read[path] = content_digest(path)

    found: dict[str, str | None] = {}
    with watching(note), named_paths(lambda path: path in read) as named:
        yield found
    # A library may open a file from C or Rust, unseen. So a file that the model names counts too.
    for path, time in named.items():
        if path.exists() and path.suffix != ".py":
            note(path, "read" if path.stat().st_mtime_ns == time else "write")
    code = [path for path, digest in read.items() if digest and path.suffix == ".py"]
    for text in _texts(model.settings, code):
        for folder in (Path.cwd(), model.file.absolute().parent):
            with suppress(OSError, ValueError):  # most texts are no names of files
                if (folder / text).is_file():
                    note(folder / text, "read")
    for path in sorted(read.keys() - written):
        found[str(path.relative_to(Path.cwd()) if _is_at_home(path) else path)] = read[path]


def _forget_own_modules() -> None:
    own = []
    for name in sys.modules.keys() - _modules_before_any_model():
        spec = getattr(sys.modules[name], "__dict__", {}).get("__spec__")
        places = [spec.origin] if spec and spec.origin else spec and spec.submodule_search_locations
        paths = [Path(place) for place in places or []]
        if any(path.is_absolute() and path.suffix != ".so" and _is_own(path) for path in paths):
            own.append(name)
    for name in own:  # only now, since a package's folders are found through its parent
        del sys.modules[name]
    importlib.invalidate_caches()


@cache
def _modules_before_any_model() -> frozenset[str]:
    return frozenset(sys.modules)


def _is_own(path: Path) -> bool:
    if path.suffix in _CACHES or _INSTALLED_PARTS & set(path.parts):
        return False
    if any(part.endswith((".dist-info", ".egg-info")) for part in path.parts):
        return False
    folders = (folder for folder in _INSTALLED if path.is_relative_to(folder))
    return all(Path.cwd().is_relative_to(folder) and _is_at_home(path) for folder in folders)


def _is_at_home(path: Path) -> bool:
    return path.is_relative_to(Path.cwd())


def _texts(settings: Any, code: list[Path]) -> set[str]:
    trees = [ast.parse(repr(settings)), *(ast.parse(path.read_bytes()) for path in code)]
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {node.value for node in nodes if isinstance(node.value, str)}


@contextmanager
def explained(model: OwnModel) -> Iterator[None]:
    """Turn a fault in the user's code into one line that says where it is."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # a script may parse its arguments on import
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == model.file.resolve()]
        where = f"{model.file}, line {lines[-1]}" if lines else model.source
        cause = " ".join(str(error).split())
        raise InputError(f"{where}: {type(error).__name__}: {cause}") from None


def class_of(model: OwnModel) -> type[nn.Module]:
    found = getattr(import_model(model), model.class_name, None)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"{model.file} has no nn.Module class called {model.class_name}")
    return found
