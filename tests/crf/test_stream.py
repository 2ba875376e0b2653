"""What a stream promises beyond its values, which the contract checks."""

import math
import pickle

import pytest
import torch
from torch.testing import assert_close

from dcrf_bench.crf import DCRF, Arcs, Band, Stream, soft_viterbi, viterbi


def whole(stream, scores):
    return torch.cat([stream.push(scores), stream.flush()], dim=1)


def test_a_long_stream_neither_drifts_nor_grows():
    band, scores = Band(torch.randn(5), -4.0), 3 * torch.randn(2, 3000, 20) + 1000
    stream, sizes = Stream(band, lag=3, gamma=0.8), set()
    for piece in scores.split(500, dim=1):
        answers = stream.push(piece.clone().requires_grad_())
        sizes.add(stream._held.scores.untyped_storage().nbytes())
    assert sizes == {2 * 4 * 20 * 4}
    assert not answers.requires_grad
    assert_close(answers[:, -1], soft_viterbi(scores, band, 0.8)[:, -4])


@pytest.mark.parametrize("best_path", [False, True])
def test_a_lag_past_the_end_gives_the_offline_answer_again_and_again(best_path):
    transitions, ends = torch.randn(5, 5), {"start": 4 * torch.randn(5), "end": 4 * torch.randn(5)}
    stream = Stream(transitions, lag=20, best_path=best_path, **ends)
    for scores in (torch.randn(3, 8, 5), torch.randn(1, 1, 5).double()):
        expected = (viterbi if best_path else soft_viterbi)(scores, transitions, **ends)
        assert_close(whole(stream, scores), expected)


LAYERS = {
    "matrix": lambda: {},
    "toeplitz": lambda: {"toeplitz": True},
    "band": lambda: {"initial": Band(torch.randn(3), -torch.rand(()))},
    "arcs": lambda: {"initial": Arcs([0, 0, 1, 2, 3], [0, 1, 2, 3, 0], torch.randn(5))},
}


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("kind", LAYERS)
def test_a_sequence_is_decoded_with_the_layer_as_it_is_at_the_first_frame(kind, assign):
    layer, second, third = (DCRF(4, boundaries=True, **LAYERS[kind]()) for _ in range(3))
    for other in (second, third):
        other.start.data, other.end.data = torch.randn(2, 4)
    stream, scores = layer.stream(lag=9), torch.randn(2, 6, 4)
    expected = second(scores)

    layer.load_state_dict(second.state_dict(), assign=assign)
    stream.push(scores[:, :2])
    layer.load_state_dict(third.state_dict(), assign=assign)
    layer.gamma = third.gamma = 0.5
    assert_close(whole(stream, scores[:, 2:]), expected)
    assert_close(whole(stream, scores), third(scores))


def test_refused_frames_leave_it_as_it_was():
    scores, transitions = torch.randn(1, 6, 2), torch.eye(2).log()
    scores[0, 0, 1] = -math.inf
    stream = Stream(transitions, lag=1)
    first = stream.push(scores[:, :3])
    for bad, message in (
        (torch.tensor([[[0, 0], [0, math.nan]]]), "item 0 has a NaN or .inf score in frame 4"),
        (torch.tensor([[[0, 0], [-math.inf, 0]]]), "item 0 has no legal path"),
        (torch.zeros(2, 1, 2), r"must have shape \(1, 1, 2\)"),
        (torch.zeros(2), r"must be \(batch, frames, states\)"),
    ):
        with pytest.raises(ValueError, match=message):
            stream.push(bad)
    found = torch.cat([first, whole(stream, scores[:, 3:])], dim=1)
    assert_close(found, whole(Stream(transitions, lag=1), scores))


def test_it_can_pass_in_and_out_of_inference_mode_and_through_a_pickle():
    transitions, scores = torch.randn(3, 3), torch.randn(1, 9, 3)
    stream = Stream(transitions, lag=2)
    with torch.inference_mode():
        answers = [stream.push(scores[:, :4])]
    answers.append(stream.push(scores[:, 4:6]))
    answers.append(whole(pickle.loads(pickle.dumps(stream)), scores[:, 6:]))
    assert_close(torch.cat(answers, dim=1), whole(Stream(transitions, lag=2), scores))


def test_misuse_is_named():
    with pytest.raises(ValueError, match="lag must be at least 0"):
        Stream(torch.eye(2), lag=-1)
    with pytest.raises(ValueError, match="nothing to flush"):
        Stream(torch.eye(2)).flush()
    with pytest.raises(ValueError, match="transitions are for 3 frames, but 4 have come"):
        Stream(torch.zeros(1, 2, 2, 2)).push(torch.zeros(1, 4, 2))


@pytest.mark.parametrize("best_path", [False, True])
@pytest.mark.parametrize("lag", [0, 2])
def test_a_peek_gives_the_offline_answer_and_leaves_no_trace(lag, best_path):
    scores, transitions = torch.randn(2, 12, 5), torch.randn(5, 5)
    offline = (viterbi if best_path else soft_viterbi)(scores, transitions)
    stream, untouched = (Stream(transitions, lag, best_path=best_path) for _ in range(2))
    assert_close(stream.peek(scores), offline)
    first = stream.push(scores[:, :7])
    assert_close(stream.peek(scores[:, 7:]), offline[:, 7 - lag :])
    stream.peek(torch.randn(2, 3, 5))
    assert_close(torch.cat([first, whole(stream, scores[:, 7:])], dim=1), whole(untouched, scores))
