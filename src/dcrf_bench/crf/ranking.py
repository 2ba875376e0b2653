"""This module finds the best paths in order, from one sweep.

Every path but the best leaves a better one at some frame, going backwards. From there to its start
the best of them follows the sweep's messages. So each path that is found offers its own detours,
and the least costly of all on offer is the next path.
"""

import math

import torch
from torch import Tensor

from dcrf_bench.crf import moves
from dcrf_bench.crf.backends import backend_of
from dcrf_bench.crf.chain import Chain, check_paths_exist, widest_float


def best_paths(chain: Chain, count: int) -> tuple[Tensor, Tensor]:
    """Return the paths (count, batch, frames), and which of them exist (count, batch)."""
    backend, (batch, frames, states) = backend_of(chain), chain.scores.shape
    before, totals = backend.best_sweep(chain)
    check_paths_exist(totals)
    beliefs = chain.scores - chain.peaks[..., None] + before
    items, frame = (torch.arange(size, device=before.device) for size in (batch, frames))
    paths = chain.lengths.new_zeros(count, batch, frames)
    found = torch.zeros(count, batch, dtype=torch.bool, device=before.device)

    # How far each detour on offer lies behind the best path, and its (path, frame, state).
    losses = before.new_empty(batch, 0, dtype=widest_float(before.device))
    detours = chain.lengths.new_empty(batch, 0)
    loss, free = losses.new_zeros(batch), chain.lengths
    for rank, path in enumerate(paths):
        found[rank] = loss < math.inf
        backend.walk_back(chain, before, path[None], free[None], None)
        if rank + 1 == count or not found[rank].any():
            break
        costs = _detour_costs(chain, beliefs, path).masked_fill_(
            frame[:, None] >= free[:, None, None], math.inf
        )
        wanted = min(count - rank - 1, frames * states)
        costs, places = costs.flatten(1).topk(wanted, largest=False)
        losses = torch.cat([losses, loss[:, None] + costs], dim=1)
        detours = torch.cat([detours, rank * frames * states + places], dim=1)
        losses, order = losses.sort(dim=1, stable=True)
        detours = detours.gather(1, order)

        (loss, losses), (detour, detours) = (
            (each[:, 0], each[:, 1:count]) for each in (losses, detours)
        )
        free = detour // states % frames
        paths[rank + 1] = paths[detour // (frames * states), items]
        paths[rank + 1, items, free] = detour % states
        free = free.masked_fill(loss == math.inf, 0)
    return paths.masked_fill_(~found[..., None], 0), found


def _detour_costs(chain: Chain, beliefs: Tensor, path: Tensor) -> Tensor:
    """Return what another state loses in each frame, if the rest of the path after it stays."""
    options, numbers = beliefs.clone(), torch.arange(path.shape[1] - 1, device=path.device)
    onward = moves.into(chain, numbers, path[:, 1:])
    options[:, :-1] += onward.masked_fill_(chain.padding[:, 1:, None], 0)
    costs = (options.gather(2, path[..., None]) - options).clamp_(min=0)
    return costs.scatter_(2, path[..., None], math.inf)
