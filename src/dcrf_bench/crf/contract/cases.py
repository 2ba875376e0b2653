"""A check is a function that raises, and a case is a check with one choice of its arguments."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close

from dcrf_bench.crf import regimes, soft_score, soft_viterbi
from dcrf_bench.crf.backends import use_backend
from dcrf_bench.crf.contract.examples import matrix
from dcrf_bench.crf.contract.oracle import Reference, batched

# Small suits Triton's interpreter, usual a CPU, and large a GPU.
Size = Literal["small", "usual", "large"]
Choices = Mapping[str, Sequence[Any]]

# Taking faster regimes away sends the same inputs through the slower ones.
PRODUCT_DTYPES = {"any": regimes.PRODUCT_DTYPES, "float64": (torch.float64,), "log": ()}
# Small cases serve the Triton backend, which has no float64 products for float32 scores.
_REGIMES = {"small": ["any", "log"], "usual": [*PRODUCT_DTYPES], "large": [*PRODUCT_DTYPES]}
_DRAWS = torch.rand, torch.randn, torch.randint, torch.randn_like


@dataclass(frozen=True)
class ContractCase:
    function: Callable[..., None]
    arguments: Mapping[str, Any]
    regime: str

    @property
    def name(self) -> str:
        labels = [f"{key}={_label(value)}" for key, value in self.arguments.items()]
        return f"{self.function.__name__}[{','.join([*labels, f'regime={self.regime}'])}]"

    def run(self, backend: str, device: str) -> None:
        torch.manual_seed(0)
        with use_backend(backend), use_regime(self.regime), use_device(device):
            self.function(**self.arguments)


@dataclass(frozen=True)
class Check:
    function: Callable[..., None]
    choices: Mapping[Size, Choices]
    every_regime: bool

    def cases(self, size: Size) -> Iterator[ContractCase]:
        choices = self.choices[size]
        for values in itertools.product(*choices.values()):
            arguments = dict(zip(choices, values, strict=True))
            for regime in _REGIMES[size] if self.every_regime else ["any"]:
                # Only one matrix for all has products that are wider than the scores.
                if regime != "float64" or arguments.get("kind", matrix) is matrix:
                    yield ContractCase(self.function, arguments, regime)


def check(
    *,
    every_regime: bool = True,
    small: Choices | None = None,
    large: Choices | None = None,
    **choices: Sequence[Any],
) -> Callable[[Callable[..., None]], Check]:
    """Run a function on every combination of `choices`. `small` and `large` replace some."""
    by_size: dict[Size, Choices] = {
        "small": {**choices, **(small or {})},
        "usual": choices,
        "large": {**choices, **(large or {})},
    }
    return lambda function: Check(function, by_size, every_regime)


@contextmanager
def use_regime(name: str) -> Iterator[None]:
    previous = regimes.PRODUCT_DTYPES, regimes.SMALL_WORK
    regimes.PRODUCT_DTYPES = PRODUCT_DTYPES[name]
    regimes.SMALL_WORK *= name == "any"
    try:
        yield
    finally:
        regimes.PRODUCT_DTYPES, regimes.SMALL_WORK = previous


@contextmanager
def use_device(device: str) -> Iterator[None]:
    """Make new tensors on `device`, from the CPU's random numbers, so that all get one input."""
    with torch.device(device), _DrawnOnCpu():
        yield


class _DrawnOnCpu(TorchFunctionMode):
    def __torch_function__(
        self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = dict(keywords or {})
        if function not in _DRAWS or "device" in keywords:
            return function(*arguments, **keywords)
        requires_grad = keywords.pop("requires_grad", False)
        drawn = function(*arguments, **keywords, device="cpu")
        return drawn.to(torch.get_default_device()).requires_grad_(requires_grad)


def _label(value: object) -> str:
    if isinstance(value, tuple | list):
        return "/".join(map(_label, value))
    return getattr(value, "__name__", str(value).removeprefix("torch."))


TOLERANCE = {torch.float32: 2e-5, torch.float64: 1e-11}
DTYPES = list(TOLERANCE)


def assert_near(actual: Tensor, expected: Tensor, tolerance: float) -> None:
    """Require a distance within `tolerance` of the largest expected value, or of 1."""
    scale = max(1.0, float(expected.detach().abs().max()))
    assert_close(actual.double(), expected.double(), rtol=0, atol=tolerance * scale)


def assert_matches(
    reference: Reference,
    scores: Tensor,
    transitions: Tensor,
    gamma: float = 1.0,
    lengths: Sequence[int] | None = None,
    slack: float = 1,
) -> tuple[Tensor, list[tuple[Tensor, ...]]]:
    """Compare Θ, the soft score and their gradients; return Θ and the layer's gradients."""
    inputs = scores.requires_grad_(), transitions.requires_grad_()
    lengths = lengths or [scores.shape[1]] * len(scores)
    outputs = soft_viterbi(*inputs, gamma, lengths), soft_score(*inputs, gamma, lengths)
    tolerance, gradients = slack * TOLERANCE[scores.dtype], []
    for output, expected in zip(outputs, batched(reference, *inputs, gamma, lengths), strict=True):
        assert output.dtype == scores.dtype
        assert_near(output, expected, tolerance)
        weights = torch.randn_like(output)  # the plain sum of Θ is a constant
        got = torch.autograd.grad(output, inputs, weights)
        wanted = torch.autograd.grad(
            expected, inputs, weights.double(), retain_graph=True, materialize_grads=True
        )
        for gradient, expected_gradient in zip(got, wanted, strict=True):
            assert_near(gradient, expected_gradient, tolerance)
        gradients.append(got)
    return outputs[0], gradients


@contextmanager
def assert_refused(message: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        assert message in str(error), f"expected {message!r}, got {error}"
    else:
        raise AssertionError(f"expected an error with {message!r}, got none")
