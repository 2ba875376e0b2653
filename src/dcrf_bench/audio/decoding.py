"""Decoding one recording with FFmpeg, whole and at the times that its container gives."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby, islice
from typing import NamedTuple, cast

import av
import av.logging
import numpy as np
from av.container import InputContainer

from dcrf_bench.audio.containers import CUT_OFF, DAMAGED, Part, Pipe, Unreadable, stated_mp3_frames

BLOCK_SAMPLES = 2**18
# The containers that record when each packet sounds. In the others, time is the count of samples.
TIMED_FORMATS = ("mov", "matroska", "ogg", "mpeg", "mpegts", "flv", "avi")
_COUNTED_FORMATS = ("wav", "w64", "aiff", "flac", "mp3", "aac", "au", "caf", "nistsphere", "wv")
# Only formats that hold their own sound, and no protocol by which one could open anything else.
_SELF_CONTAINED = {
    "format_whitelist": ",".join(TIMED_FORMATS + _COUNTED_FORMATS),
    "protocol_whitelist": "none",
}
_PROMPT = {"analyzeduration": "1"}  # by default FFmpeg studies the first five seconds
_PIPE_BLOCK_SECONDS = 0.02
_ADVICE = "It must be WAV, FLAC, MP3, OGG, Opus, M4A, AIFF or a video with sound"
_PIPE_ADVICE = "With --live it must be WAV, FLAC, MP3, OGG, Opus or WebM"

_SHORTEST_GAP_SECONDS = 0.015  # under one packet of Opus or AAC
_VORBIS_SLACK_SAMPLES = 1000  # its timestamps are off by less where the size of its blocks changes
_LOOKAHEAD_FRAMES = 25
_LONGEST_OVERLAP_SECONDS = 1.0  # a longer step back is a clock that starts again

# FFmpeg plays on past these faults, and tells of them only in its log.
_ENDS_EARLY = "File ended prematurely"
_LOGGED_FAULTS = {
    _ENDS_EARLY: CUT_OFF,
    "CRC mismatch!": DAMAGED,
    "EBML number": DAMAGED,
    "exceeds containing master element": DAMAGED,
}
av.logging.set_level(av.logging.get_level() or av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())


class Block(NamedTuple):
    samples: np.ndarray  # float32, (samples, channels)
    rate: int
    is_gap: bool = False  # silence that the timestamps call for; empty where they drop a frame


@contextmanager
def open_sound(part: Part | Pipe) -> Iterator[av.AudioStream]:
    """Open the default audio stream. FFmpeg never gets a name, which it might take for a URL."""
    options = {**_SELF_CONTAINED, "ignore_length": str(int(part.size_is_unstated))}
    advice = _ADVICE
    if isinstance(part, Pipe):
        options, advice = options | _PROMPT, _PIPE_ADVICE
    else:
        part.seek(0)
    try:
        container = av.open(part, "r", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise Unreadable(f"it is damaged or of another kind. {advice}") from error
    with container:
        streams = [each for each in container.streams.audio if each.codec_context]
        if not streams:
            raise Unreadable(f"it has no sound that can be decoded. {advice}")
        yield max(streams, key=lambda each: av.stream.Disposition.default in each.disposition)


def format_of(stream: av.AudioStream) -> str:
    return stream.container.format.name.partition(",")[0]


def overlong_seconds(part: Part, most_seconds: float) -> float | None:
    """Return the stated length if it is over the limit and the packets, undecoded, bear it out."""
    with open_sound(part) as stream:
        stated = _stated_seconds(stream) or (_container(stream).duration or 0) / av.time_base
        if stated > most_seconds and stream.time_base:
            last = (stream.start_time or 0) + (most_seconds + 1) / stream.time_base  # with padding
            if any((packet.pts or 0) > last for packet in _container(stream).demux(stream)):
                return stated
    return None


def decode(part: Part | Pipe) -> Iterator[Block]:
    """Yield all of a recording's sound, or raise `Unreadable` or `av.FFmpegError`."""
    capture = av.logging.Capture()  # never open across a `yield`, where another file may be read
    with ExitStack() as opened:
        with capture:
            stream = opened.enter_context(open_sound(part))
        # A browser's live recording states no length, and may stop within a packet.
        harmless = _ENDS_EARLY if _container(stream).duration is None else None
        frames = _frames(stream, part)
        blocks = _gathered(
            _on_time(frames, stream) if format_of(stream) in TIMED_FORMATS else frames,
            _PIPE_BLOCK_SECONDS * stream.rate if isinstance(part, Pipe) else BLOCK_SAMPLES,
        )
        while True:
            with capture as log:
                block = next(blocks, None)
            for words, cause in _LOGGED_FAULTS.items():
                if words != harmless and any(words in message for _, _, message in log):
                    raise Unreadable(cause)
            log.clear()
            if block is None:
                return
            yield block


def _frames(stream: av.AudioStream, part: Part | Pipe) -> Iterator[av.AudioFrame]:
    """Decode the packets, and refuse a file that holds another number of samples than it states."""
    kind, packets = format_of(stream), _container(stream).demux(stream)
    if kind == "ogg" and stream.codec_context.name == "vorbis":
        yield from _vorbis_frames(stream, packets)
        return
    if isinstance(part, Pipe) and part.is_plain_wav:
        packets = cast("Iterator[av.Packet]", map(av.Packet, part.samples()))
    elif kind == "flac":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    elif kind == "mp3":
        packets = _mp3_packets(packets, stated_mp3_frames(part))
    elif kind == "mov" and any(at.pos + at.size > part.size for at in stream.index_entries[-1:]):
        raise Unreadable(CUT_OFF)
    count, end = 0, np.inf
    for packet in packets:
        if packet.is_corrupt and kind == "w64":
            raise Unreadable(CUT_OFF)
        for frame in stream.decode(packet):
            if kind == "flac" and frame.time is not None:  # whose frames are numbered
                if frame.time - end > 1e-6:
                    raise Unreadable(f"it is damaged after {end:.2f} s; copy or export it again")
                end = frame.time + frame.samples / frame.rate
            count += frame.samples
            yield frame
    stated = round(_stated_seconds(stream) * stream.rate)
    if kind == "caf" and stream.codec_context.name.startswith("pcm_"):
        stated = stream.frames  # its duration is that of what is left
    if kind in ("flac", "au", "caf", "nistsphere", "wv") and stated not in (0, count):
        raise Unreadable(CUT_OFF if count < stated else DAMAGED)


def _mp3_packets(packets: Iterator[av.Packet], stated: int) -> Iterator[av.Packet]:
    """Pass over tags, which may follow the sound or part two joined files. All else is damage."""
    count, lost = 0, False
    for packet in packets:
        if (data := bytes(packet)).startswith(b"TAG") and len(data) > 128:
            packet = av.Packet(data := data[128:])
        if not data:
            yield packet  # the last, which empties the decoder
        elif not data.startswith(b"\xff"):
            lost = count > 0  # harmless if no sound follows
        elif lost:
            raise Unreadable(DAMAGED)
        else:
            count += 1
            yield packet
    if count < stated - 1:  # some encoders count the frame that holds the count
        raise Unreadable(CUT_OFF)


def _vorbis_frames(stream: av.AudioStream, packets: Iterator[av.Packet]) -> Iterator[av.AudioFrame]:
    """Cut the last packet here, since FFmpeg misplaces the end of a sound that fits in one page."""
    left = stream.duration or 0
    for packet in packets:
        skips = packet.has_sidedata("skip_samples") and bytes(packet.get_sidedata("skip_samples"))
        last = left > 0 and skips and any(skips[4:8])  # samples to drop at the start, then the end
        for frame in stream.decode(av.Packet(bytes(packet)) if last else packet):
            if last and left < frame.samples:
                frame.pts = None
                (queue := av.AudioFifo()).write(frame)
                frame = queue.read(left) or frame
            left -= frame.samples
            yield frame


def _on_time(
    frames: Iterator[av.AudioFrame], stream: av.AudioStream
) -> Iterator[av.AudioFrame | Block]:
    """Put silence where the timestamps leave a gap. Time 0 is the start of the picture or sound.

    A recorder's timestamps waver, so a frame counts as late only if those after it are late too.
    Frames that come early are dropped only to keep in step with a picture.
    """
    pictures = [
        float(video.start_time * video.time_base)
        for video in stream.container.streams.video
        if video.start_time is not None and video.time_base
        if av.stream.Disposition.attached_pic not in video.disposition
    ]
    slack = _SHORTEST_GAP_SECONDS
    if stream.codec_context.name == "vorbis":
        slack = max(slack, _VORBIS_SLACK_SAMPLES / stream.rate)
    coming = _with_offsets(frames)
    ahead = deque(islice(coming, _LOOKAHEAD_FRAMES))
    offset = min([*pictures, ahead[0][1]]) if ahead else 0.0  # that of a frame that is on time
    while ahead:
        offsets = [each for _, each in ahead]
        frame, _ = ahead.popleft()
        ahead.extend(islice(coming, 1))
        late, early = min(offsets) - offset, offset - max(offsets)
        if late > slack:
            yield from _gap(round(late * frame.rate), frame)
            offset += round(late * frame.rate) / frame.rate
        elif early > max(slack, frame.samples / frame.rate):
            if pictures and early < _LONGEST_OVERLAP_SECONDS:
                yield from _gap(0, frame)
                offset -= frame.samples / frame.rate
                continue
            offset -= early
        yield frame


def _with_offsets(frames: Iterator[av.AudioFrame]) -> Iterator[tuple[av.AudioFrame, float]]:
    """Pair each frame with its timestamp less the seconds of sound before it."""
    seconds = offset = 0.0
    for frame in frames:
        offset = offset if frame.time is None else frame.time - seconds
        seconds += frame.samples / frame.rate
        yield frame, offset


def _gap(samples: int, like: av.AudioFrame) -> Iterator[Block]:
    for first in range(0, max(samples, 1), BLOCK_SAMPLES):
        shape = min(BLOCK_SAMPLES, samples - first), like.layout.nb_channels
        yield Block(np.zeros(shape, np.float32), like.rate, is_gap=True)


def _gathered(pieces: Iterator[av.AudioFrame | Block], samples: float) -> Iterator[Block]:
    """Join frames into blocks, since a frame is too short for NumPy to be quick."""

    def form(piece: av.AudioFrame | Block) -> tuple[str, str, int] | None:
        if isinstance(piece, Block):
            return None
        return piece.format.name, piece.layout.name, piece.rate

    for shared, alike in groupby(pieces, form):
        if shared is None:
            yield from cast(Iterator[Block], alike)
            continue
        # With threads, a converter that a forked process frees would wait for them for ever.
        queue, converter = av.AudioFifo(), av.AudioResampler("flt", threads=1)
        for frame in cast(Iterator[av.AudioFrame], alike):
            frame.pts = None
            queue.write(frame)
            if queue.samples >= samples:
                yield from _emptied(queue, converter)
        yield from _emptied(queue, converter)


def _emptied(queue: av.AudioFifo, converter: av.AudioResampler) -> Iterator[Block]:
    if queue.samples:
        for frame in converter.resample(queue.read()):
            yield Block(frame.to_ndarray().reshape(frame.samples, -1), frame.rate)


def _stated_seconds(stream: av.AudioStream) -> float:
    return float((stream.duration or 0) * (stream.time_base or 0))


def _container(stream: av.AudioStream) -> InputContainer:
    return cast(InputContainer, stream.container)
