"""Each temporal module once, behind the interface that a user's module has.

A module is an `nn.Module` that is built as `Class(states, **settings)`. Its `forward` takes scores
(batch, frames, states) and returns probabilities of that shape. docs/models.md lists what else it
may have. `catalogue` names ours, and `stage` trains and decodes any of them.
"""
