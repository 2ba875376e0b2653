import numpy as np
import pytest

from dcrf_bench.audio.reading import decoding_mark, read_blocks
from dcrf_bench.common.errors import InputError
from tests.audio.media import RATE, encode, film


def beeps(seconds):
    """A tone in the second half of each second."""
    time = np.arange(seconds * RATE) / RATE
    return (0.4 * np.sin(2 * np.pi * 440 * time) * (time % 1 >= 0.5)).astype(np.float32)


def onsets(samples, rate=RATE):
    loud = np.flatnonzero(np.abs(samples) > 0.15) / rate
    return loud[np.diff(loud, prepend=-1) > 0.3]


@pytest.mark.parametrize(
    ("muxer", "codec"),
    [("mp4", "aac"), ("matroska", "libopus"), ("mpegts", "aac"), ("mpeg", "mp2")],
)
def test_sound_that_starts_late_in_a_video_keeps_its_times(read, muxer, codec):
    samples = read(film(muxer, codec, beeps(3), lambda seconds: seconds + 2))
    np.testing.assert_allclose(onsets(samples), [2.5, 3.5, 4.5], atol=0.011)
    assert not samples[: int(1.9 * RATE)].any()


@pytest.mark.parametrize("rate", [RATE, 22_050])
@pytest.mark.parametrize(
    ("muxer", "codec"), [("webm", "libopus"), ("mp4", "aac"), ("matroska", "flac"), ("flv", "aac")]
)
def test_lost_packets_leave_silence_and_move_nothing(read, muxer, codec, rate):
    def time(seconds):
        return None if 0.7 <= seconds % 1 < (0.8 if codec == "flac" else 0.76) else seconds

    samples = read(film(muxer, codec, beeps(4), time, video=False), rate)
    start = 1024 / RATE * (muxer == "flv")  # which cannot say that the first frame is padding
    np.testing.assert_allclose(onsets(samples, rate) - start, [0.5, 1.5, 2.5, 3.5], atol=0.002)
    assert np.count_nonzero(samples[int(1.6 * rate) : int(1.95 * rate)] == 0) > 0.04 * rate


def test_a_page_that_an_ogg_lost_moves_nothing_after_it(read):
    hiss = np.random.default_rng(0).normal(0, 0.02, 8 * RATE).astype(np.float32)  # fills pages
    pages = encode("ogg", beeps(8) + hiss).split(b"OggS")
    del pages[len(pages) // 2]
    samples = read(b"OggS".join(pages))
    assert np.count_nonzero(samples == 0) > 0.1 * RATE
    np.testing.assert_allclose(onsets(samples)[-2:], [6.5, 7.5], atol=0.011)


def test_wavering_timestamps_add_and_drop_nothing(read):
    random = np.random.default_rng(0)

    def wavering(seconds):
        return seconds + random.uniform(-0.009, 0.009) * (seconds > 0.1)

    steady, uneven = (film("matroska", "libopus", beeps(3), time) for time in (float, wavering))
    assert np.array_equal(read(uneven), read(steady))


@pytest.mark.parametrize("pace", [0.98, 1.02])
def test_sound_whose_clock_drifts_stays_in_step_with_the_picture(read, pace):
    samples = read(film("matroska", "libopus", beeps(8), lambda seconds: pace * seconds))
    np.testing.assert_allclose(onsets(samples), pace * (np.arange(8) + 0.5), atol=0.035)


def test_videos_that_were_joined_lose_no_sound(read):
    assert len(onsets(read(2 * film("mpegts", "aac", beeps(3))))) == 6


def test_a_gap_past_the_limit_is_refused_before_any_block(tmp_path):
    data = film("webm", "libopus", beeps(2), lambda s: s + 9000 * (s > 1), video=False)
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(InputError, match="lasts 150 minutes"):
        next(read_blocks(tmp_path / "a"))


def test_only_a_file_that_its_timestamps_change_gets_a_new_mark(tmp_path):
    for delay, is_as_before in ((0, True), (2, False)):
        (tmp_path / "a").write_bytes(film("mp4", "aac", beeps(1), lambda s, d=delay: s + d))
        assert (decoding_mark(tmp_path / "a") == b"decoded by FFmpeg") == is_as_before
