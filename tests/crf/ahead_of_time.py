"""Compiles the Triton kernels for a card that is not there, just as the backend launches them."""

import re
import subprocess
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from dcrf_bench.crf import gpu
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.gpu.launching import options
from dcrf_bench.crf.protocol import Direction


def compile_all(monkeypatch, capability, dtype, states):
    """Every kernel that the layer can launch at this size, by name."""
    driver = SimpleNamespace(
        get_current_device=lambda: f"sm_{capability}",
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    compiled = {}

    def compile_instead(kernel, grid, *arguments, step=None):
        variant = step or ("counts" if any(value is None for value in arguments) else None)
        compiled[f"{kernel.__name__}-{variant}" if variant else kernel.__name__] = kernel.warmup(
            *arguments, grid=grid, **options(kernel, arguments[0], step)
        )

    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    monkeypatch.setattr(gpu.backend, "launch", compile_instead)
    scores = torch.zeros(1, 1, states, dtype=dtype)
    for transition in (0.0, -torch.inf):
        transitions = torch.full((states, states), transition, dtype=dtype)
        chain = Chain.of(scores, transitions, torch.tensor([1]), 1.0)
        gpu.sweep(chain, list(Direction))
        gpu.marginals_backward(chain, scores, scores, scores, scores, 1.0)
    gpu.marginals(chain, scores, scores)
    gpu.transition_counts(chain, scores, scores, torch.ones(1, dtype=dtype), 1.0)
    gpu.viterbi(chain)
    return compiled


def resources(kernel, folder):
    """Registers a thread, bytes of stack a thread (which is where spills go), and shared bytes."""
    cubin = folder / "kernel.cubin"
    cubin.write_bytes(kernel.asm["cubin"])
    command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", cubin]
    usage = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()
    return int(registers), int(stack), kernel.metadata.shared
