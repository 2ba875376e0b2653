"""The few facts about a file's bytes that FFmpeg needs to be told, or does not tell.

FFmpeg takes any file with a large cover picture for an MP3, and misreads files that were joined.
It gives no sign that a WAV, an MP3 or an Ogg is shorter than it should be.
"""

import io
import os
import re
import struct
import sys
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

CUT_OFF = "it is cut off; copy or export it again"
DAMAGED = "it is damaged; copy or export it again"
# What FFmpeg, SoX, GStreamer and arecord give as the size when they write to a pipe.
_UNKNOWN_SIZES = (2**32, 0x80000000, 0x7FFFF000, 0x7FFF0000, 0x7F000000)
_ID3 = re.compile(rb"ID3[\2-\4]\0[\0\x10\x40\x80][\0-\x7f]{4}[A-Z]{2}[A-Z0-9]")
_SCAN_BYTES = 2**20
_CHUNKED = b"RIFF", b"RIFX", b"RF64", b"BW64", b"FORM"
_PLAIN_FORMATS = 1, 3, 0xFFFE  # a WAV's integers, its floats, and the newer form of both
_LONGEST_HEADER_BYTES = 2**26


class Unreadable(Exception):
    """A file cannot be read. The message is the cause, without the file's name."""


class _Layout(NamedTuple):
    """Where the header of a WAV, AIFF or AVI says that its sound lies."""

    start: int = 0
    end: int = 0
    may_be_unknown: bool = True
    frame_bytes: int = 0  # only of a WAV that is not compressed


class Part:
    """One recording's bytes, as a file. It has no name, so its content tells its format."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._position, self.size = file, start, 0, end - start
        while length := _leading_tag_length(self):
            self._start, self.size = self._start + length, self.size - length
        if self.size < 0:
            raise Unreadable(CUT_OFF)
        head, self.size_is_unstated = self.at(0, 4), False
        if head in _CHUNKED:
            self.size_is_unstated = not _check_stated_size(self)
        elif head == b"OggS":
            self.size = _end_of_ogg(self)
        elif head.startswith(b"\xff"):
            self.size = _end_of_mp3(self)
        self.end = self._start + self.size
        # FFmpeg would find MP3 frames in the picture of an APE tag, which an ID3v1 tag may follow.
        for footer in (self.size - 32, self.size - 160):
            if head.startswith(b"\xff") and self.at(footer, 8) == b"APETAGEX":
                self.size = footer + 32 - int.from_bytes(self.at(footer + 12, 4), "little")

    def at(self, position: int, count: int) -> bytes:
        if not 0 <= position < self.size:
            return b""
        self._file.seek(self._start + position)
        return self._file.read(min(count, self.size - position))

    def read(self, count: int) -> bytes:
        data = self.at(self._position, count)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position


class Pipe:
    """One recording's bytes as they arrive. Only its header can be looked at twice.

    FFmpeg would hold back a WAV's first 64 kB, so it reads only the header of a plain WAV.
    """

    size = sys.maxsize

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._head, self._position = descriptor, bytearray(), 0
        while self.at(0, 3) == b"ID3" and (length := _leading_tag_length(self, 10)):
            self.at(0, length)
            del self._head[:length]
        if self.at(4, 4) == b"ftyp" and not _has_index_first(self):
            raise Unreadable("its index is at its end, so it cannot be streamed. Leave out --live")
        self.is_empty = not self.at(0, 56)  # which also keeps an MP3's header
        self._layout = _layout(self) if self.at(0, 4) in _CHUNKED else _Layout()
        self.size_is_unstated = self._layout.may_be_unknown
        self.is_plain_wav = self._layout.frame_bytes > 0

    def at(self, position: int, count: int) -> bytes:
        if position + count > _LONGEST_HEADER_BYTES:
            raise Unreadable(DAMAGED)
        while len(self._head) < position + count and (data := os.read(self._descriptor, 2**16)):
            self._head += data
        return bytes(self._head[position : position + count])

    def read(self, count: int) -> bytes:
        return self._next(count, self._layout.start if self.is_plain_wav else self.size)

    def samples(self) -> Iterator[bytes]:
        """Yield the sound of a plain WAV, in whole frames."""
        self._position, end, may_be_unknown, frame_bytes = self._layout
        held = b""
        while data := self._next(2**14, self.size if may_be_unknown else end):
            held += data
            if whole := len(held) - len(held) % frame_bytes:
                yield held[:whole]
                held = held[whole:]

    @property
    def is_cut_off(self) -> bool:
        return not self.size_is_unstated and self._position < self._layout.end

    def _next(self, count: int, end: int) -> bytes:
        """Return what has arrived, and wait only if that is nothing."""
        count = min(count, end - self._position)
        data = self._head[self._position : self._position + count]
        self._position += len(found := bytes(data) or os.read(self._descriptor, count))
        return found


def parts(file: BinaryIO) -> Iterator[Part]:
    """Yield a file's recordings. MP3s or Oggs that were joined each keep their rate and delay."""
    end = file.seek(0, io.SEEK_END)
    yield (part := Part(file, 0, end))
    while part.end < end:
        file.seek(part.end)
        if not file.read(4).startswith((b"ID3", b"OggS")):
            return
        if (part := Part(file, part.end, end)).size:
            yield part


def stated_mp3_frames(mp3: Part | Pipe) -> int:
    """Return the count in an MP3's header, or 0. FFmpeg's may be a guess from the bit rate."""
    head = mp3.at(0, 56)
    if found := re.search(rb"(?:Xing|Info)\0\0\0[\1\3\5\7\t\v\r\x0f]|VBRI.{10}", head, re.DOTALL):
        return int.from_bytes(head[found.end() :][:4])
    return 0


def _leading_tag_length(part: Part | Pipe, reach: int = 2**16) -> int:
    """Return the length of the ID3v2 tag or the padding that the part starts with, or 0."""
    head = part.at(0, reach)
    if len(head) >= 10 and head.startswith(b"ID3"):
        body = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        return 10 + body + 10 * bool(head[5] & 0x10)
    padding = re.match(rb"\0+(?=\xff[\xe0-\xff]|fLaC)", head)
    return padding.end() if padding else 0


def _end_of_mp3(mp3: Part) -> int:
    """Return where the next ID3v2 tag begins, or else the part's size."""
    for position in range(0, mp3.size, _SCAN_BYTES):
        if found := _ID3.search(mp3.at(position, _SCAN_BYTES + 16)):
            return position + found.start()
    return mp3.size


def _end_of_ogg(ogg: Part) -> int:
    """Return where the last of an Ogg's streams ends. Each marks its last page."""
    position, open_streams = 0, set[int]()
    while len(head := ogg.at(position, 27 + 255)) >= 27 and head.startswith(b"OggS"):
        flags, stream, segments = struct.unpack_from("<B8xI8xB", head, 5)
        position += 27 + segments + sum(head[27 : 27 + segments])
        open_streams = open_streams - {stream} if flags & 4 else open_streams | {stream}
        if not open_streams and position <= ogg.size:
            return position
    raise Unreadable(DAMAGED if ogg.size - position >= 27 else CUT_OFF)


def _check_stated_size(file: Part) -> bool:
    """Refuse a WAV, AIFF or AVI that is not of its stated size. Return whether it states one."""
    start, end, may_be_unknown, _ = _layout(file)
    if end == start or (may_be_unknown and end > file.size):
        return False
    if end > file.size:
        raise Unreadable(CUT_OFF)
    # A recorder that lost its power leaves more samples than its header counts.
    rest = file.at(end, 4096)
    name = rest.lstrip(b"\0")[:3]
    if len(rest) == 4096 and name and not name.replace(b"_", b"").isalnum():
        raise Unreadable("it goes on past the end that its header gives; export it again")
    return True


def _layout(file: Part | Pipe) -> _Layout:
    order: Literal["big", "little"] = "big" if file.at(0, 4) in (b"RIFX", b"FORM") else "little"
    position, long_size, frame_bytes = 12, 0, 0
    while len(head := file.at(position, 8)) == 8 and any(head):
        size, position = int.from_bytes(head[4:], order), position + 8
        if head[:4] == b"ds64":
            long_size = int.from_bytes(file.at(position + 8, 8), order)
        if head[:4] == b"fmt " and int.from_bytes(file.at(position, 2), order) in _PLAIN_FORMATS:
            frame_bytes = int.from_bytes(file.at(position + 12, 2), order)
        if head[:4] in (b"data", b"SSND") or file.at(position, 4) == b"movi":
            unknown = not long_size and any(abs(size - each) < 256 for each in _UNKNOWN_SIZES)
            size = long_size or size
            return _Layout(position, position + size, unknown or not size, frame_bytes)
        position += size + size % 2
    return _Layout()


def _has_index_first(mp4: Pipe) -> bool:
    position = 0
    while (head := mp4.at(position, 8))[4:] not in (b"moov", b"mdat", b""):
        position += max(8, int.from_bytes(head[:4]))
    return head[4:] != b"mdat"
