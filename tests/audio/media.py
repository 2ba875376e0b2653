"""Audio and video files, made in memory."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np
import soundfile

RATE = 48_000
KINDS = {
    "wav": ("wav", "pcm_s16le", {}),
    "rf64": ("wav", "pcm_s16le", {"rf64": "always"}),
    "w64": ("w64", "pcm_s16le", {}),
    "aiff": ("aiff", "pcm_s16be", {}),
    "au": ("au", "pcm_s16be", {}),
    "caf": ("caf", "pcm_s16be", {}),
    "flac": ("flac", "flac", {}),
    "mp3": ("mp3", "libmp3lame", {}),
    "opus": ("ogg", "libopus", {}),
    "m4a": ("ipod", "aac", {}),
    "alac": ("ipod", "alac", {}),
    "fragments": ("mp4", "alac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    "mp4": ("mp4", "aac", {}),
    "webm": ("webm", "libopus", {"cluster_time_limit": "500"}),
    "bare mp3": ("mp3", "libmp3lame", {"write_xing": "0", "id3v2_version": "0"}),
}


def sweep(seconds=3, rate=RATE):
    time = np.arange(seconds * rate) / rate
    return (0.4 * np.sin(2 * np.pi * (200 + 100 * time) * time)).astype(np.float32)


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def encode(kind, samples, rate=RATE, piped=False, layout="mono", **options):
    if kind == "ogg":
        soundfile.write(file := io.BytesIO(), samples, rate, format="OGG")
        return file.getvalue()
    muxer, codec, settings = KINDS[kind]
    with av.open(file := Pipe() if piped else io.BytesIO(), "w", muxer, options=settings) as out:
        if kind == "mp4":
            video = out.add_stream("mpeg4", 1, width=16, height=16)
        stream = out.add_stream(codec, rate, options, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
        frame.rate, frame.pts = rate, 0
        if kind == "mp4":
            out.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode())
        out.mux(stream.encode(frame) + stream.encode())
    return file.getvalue()


@cache
def encoded(kind, piped=False):
    return encode(kind, sweep(), piped=piped)


def film(muxer, codec, samples, time=lambda seconds: seconds, video=True):
    """Each packet of sound gets the timestamp `time` of its place, and is lost if that is None."""
    with av.open(file := io.BytesIO(), "w", muxer) as out:
        sound = out.add_stream(codec, RATE, layout="mono")
        if video:
            picture = out.add_stream("mpeg2video", 25, width=16, height=16)
            for number in range(25):
                (frame := av.VideoFrame(16, 16, "yuv420p")).pts = number
                out.mux(picture.encode(frame))
            out.mux(picture.encode())
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
        for packet in sound.encode(frame) + sound.encode():
            if (seconds := time(float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(seconds / packet.time_base)
                out.mux(packet)
    return file.getvalue()
