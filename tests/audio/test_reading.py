import hashlib
import io
import os
import socket
import struct
import threading
import tracemalloc
from contextlib import suppress
from functools import reduce
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr

from dcrf_bench.audio.reading import read_blocks, read_mono
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import Notes
from dcrf_bench.datasets.stems import Stem
from tests.audio.media import KINDS, RATE, encode, encoded, sweep

ID3V1 = b"TAG" + b"Caf\xe9".ljust(125, b"\0")
APE = b"\1\0\0\0\0\0\0\0Title\0x" + b"APETAGEX" + struct.pack("<IIII8x", 2000, 47, 1, 0)


def id3v2(body):
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 127 for shift in (21, 14, 7, 0)) + body


def cover(size):
    picture = b"\0image/jpeg\0\3\0" + np.random.default_rng(0).bytes(size)
    return id3v2(b"APIC" + struct.pack(">IH", len(picture), 0) + picture)


def with_flac_length(data, length):
    return data[:21] + (int.from_bytes(data[21:26]) >> 36 << 36 | length).to_bytes(5) + data[26:]


def with_wav_size(data, size):
    start = data.index(b"data") + 4
    return data[:start] + struct.pack("<I", size) + data[start + 4 :]


def assert_as_libsndfile(path):
    channels, rate = soundfile.read(path, dtype="float32", always_2d=True)
    mono = reduce(np.add, channels.T) / np.float32(channels.shape[1])
    assert np.concatenate([b.samples for b in read_blocks(path)]).tobytes() == channels.tobytes()
    assert (read_mono(path)[0].tobytes(), read_mono(path)[1]) == (mono.tobytes(), rate)
    stream = soxr.ResampleStream(rate, 22_050, 1)
    assert read_mono(path, 22_050)[0].tobytes() == stream.resample_chunk(mono, True).tobytes()


@pytest.mark.parametrize("channels", [1, 2, 3, 8])
def test_lossless_samples_are_those_of_libsndfile_bit_for_bit(tmp_path, channels):
    noise = np.random.default_rng(0).uniform(-1, 1, (3001, channels))
    for kind in ("WAV", "WAVEX", "RF64", "W64", "AIFF", "FLAC"):
        for subtype in soundfile.available_subtypes(kind):
            if subtype.startswith("PCM") or subtype in ("FLOAT", "DOUBLE", "ULAW", "ALAW"):
                soundfile.write(
                    path := tmp_path / f"{kind}-{subtype}", noise, 8000, subtype, format=kind
                )
                assert_as_libsndfile(path)


@pytest.mark.skipif("BACH10_PATH" not in os.environ, reason="needs the Bach10 recordings")
def test_real_recordings_are_unchanged():
    paths = sorted(Path(os.environ["BACH10_PATH"]).rglob("*.wav"))
    assert len(paths) >= 40
    for path in paths:
        assert_as_libsndfile(path)


@pytest.mark.parametrize("kind", sorted({*KINDS, "ogg"} - {"bare mp3"}))
def test_each_format_is_read_whole_and_in_time_but_not_if_cut_off(read, kind):
    samples, data = read(encoded(kind)), encoded(kind)
    assert 0 <= len(samples) - 3 * RATE < (1024 if kind in ("m4a", "mp4") else 1)
    fits = [np.corrcoef(np.roll(samples, lag)[: 3 * RATE], sweep())[0, 1] for lag in (-1, 0, 1)]
    assert fits[1] == max(fits) > 0.99
    for share in (0.5, 0.9):
        with pytest.raises(InputError, match=r"take as audio: it is (cut off|damaged)"):
            read(data[: int(share * len(data)) // 2 * 2])


def test_an_m4a_with_its_index_first_and_an_ogg_cut_between_pages_are_refused(read, tmp_path):
    source = av.open(io.BytesIO(encoded("m4a")))
    with source, av.open(tmp_path / "a.m4a", "w", options={"movflags": "faststart"}) as out:
        stream = out.add_stream_from_template(source.streams[0])
        for packet in (each for each in source.demux() if each.size):
            packet.stream = stream
            out.mux(packet)
    m4a, ogg = (tmp_path / "a.m4a").read_bytes(), encoded("opus")
    with av.open(tmp_path / "a.m4a") as whole:
        between_packets = list(whole.demux())[50].pos
    for data in (m4a[:between_packets], ogg[: ogg.rindex(b"OggS")]):
        with pytest.raises(InputError, match="cut off"):
            read(data)


@pytest.mark.parametrize("kind", ["flac", "ogg", "opus", "mp3", "bare mp3", "m4a", "webm"])
@pytest.mark.parametrize("filler", [b"", bytes(3000), b"\x55" * 3000], ids=["gone", "0", "junk"])
def test_damage_in_the_middle_is_refused(read, kind, filler):
    data = encode(kind, sweep(8)) if kind == "ogg" else encoded(kind)
    middle = len(data) // 2
    with pytest.raises(InputError, match=r"take as audio: it is (cut off|damaged)"):
        read(data[:middle] + filler + data[middle + 3000 :])


def test_a_flac_without_a_length_is_refused_if_cut_off_or_short_of_a_frame(read):
    data = encoded("flac", piped=True)
    with av.open(io.BytesIO(data)) as whole:
        frame = list(whole.demux())[10]
    for faulty in (data[: frame.pos + 200], data[: frame.pos] + data[frame.pos + frame.size :]):
        with pytest.raises(InputError, match="damaged"):
            read(faulty)


def test_a_header_that_counts_too_few_samples_is_not_believed(read):
    for data in (with_wav_size(encoded("wav"), 9000), with_flac_length(encoded("flac"), 9000)):
        with pytest.raises(InputError, match="export it again"):
            read(data)


def test_an_mp3_of_variable_rate_that_states_no_length_is_read_whole(read):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, RATE).astype("f")
    for audio in (np.r_[noise, 0 * sweep()], np.r_[0 * sweep(), noise]):
        data = encode("bare mp3", audio, flags="+qscale", global_quality="236")
        assert 0 <= len(read(data, None, 0.07)) - 4 * RATE < 3 * 1152


def test_an_mp3_of_a_pure_tone_has_no_dropouts(read):
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(7 * 44_100) / 44_100)
    soundfile.write(file := io.BytesIO(), tone, 44_100, format="MP3")
    assert np.abs(read(file.getvalue()) - tone)[2000:-2000].max() < 0.05


@pytest.mark.parametrize("kind", ["wav", "rf64", "caf", "au", "flac", "opus", "webm"])
def test_a_file_that_was_written_to_a_pipe_is_read(read, kind):
    samples = read(encoded(kind, piped=True))
    assert np.array_equal(samples, read(encoded(kind)))


@pytest.mark.parametrize("count", [500, 5000, RATE])
def test_an_ogg_of_one_page_keeps_its_last_samples(read, count):
    assert len(read(encode("ogg", sweep()[:count]))) == count


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000])
def test_other_programs_marks_for_an_unknown_size_are_known(read, size):
    assert len(read(with_wav_size(encoded("wav"), size))) == 3 * RATE


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "bare mp3", "ogg", "m4a"])
def test_tags_and_cover_art_change_nothing(read, kind):
    data = encoded(kind)
    for tagged in (cover(1_200_000) + data, data + ID3V1, data + APE + ID3V1, data + cover(900)):
        assert np.array_equal(read(tagged), read(data))


def test_a_picture_in_an_mp3s_closing_tag_is_not_taken_for_sound(read):
    item = b"Cover Art (Front)\0" + np.random.default_rng(0).bytes(200_000)
    tag = item + b"APETAGEX" + struct.pack("<IIII8x", 2000, len(item) + 32, 1, 0)
    for ending in (tag, tag + ID3V1):
        assert np.array_equal(read(encoded("mp3") + ending), read(encoded("mp3")))


def test_padding_around_an_mp3_and_a_title_in_a_code_page_are_harmless(read):
    mp3 = encoded("mp3")
    frames = mp3[mp3.index(b"\xff") :]
    padded = read(cover(100) + bytes(500) + frames + bytes(5000))
    assert np.array_equal(padded[: 3 * RATE], read(mp3))
    assert len(read(encoded("wav").replace(b"Lavf", b"Caf\xe9"))) == 3 * RATE


@pytest.mark.parametrize("name", ["take:1.wav", "concat:a|b", "-", "%03d é?#.png", "a.m3u8"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(encoded("wav"))
    assert len(read_mono(Path(name))[0]) == 3 * RATE


@pytest.mark.parametrize("kind", ["bare mp3", "mp3", "ogg", "opus"])
@pytest.mark.parametrize("rate", [RATE, 24_000])
def test_joined_files_are_read_also_if_the_rate_changes(read, kind, rate):
    between = {"mp3": APE + ID3V1 + cover(20_000), "bare mp3": ID3V1}.get(kind, b"")
    samples = read(encoded(kind) + between + encode(kind, sweep(2, rate), rate))
    assert len(samples) / RATE == (pytest.approx(5.1, abs=0.1) if kind == "bare mp3" else 5)
    last_second = np.abs(np.fft.rfft(samples[-RATE:])) ** 2
    assert last_second[380:620].sum() > 0.99 * last_second.sum()


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="counts threads as Linux does")
def test_reading_starts_no_thread_that_a_fork_would_lose(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.zeros(8000), 8000)
    before, blocks = set(Path("/proc/self/task").iterdir()), read_blocks(tmp_path / "a.flac")
    next(blocks)
    assert set(Path("/proc/self/task").iterdir()) <= before


def test_channels_stay_apart_and_in_order(tmp_path):
    audio = np.zeros((RATE, 8), "f")
    audio[:, 2] = sweep(1)
    (tmp_path / "a").write_bytes(encode("m4a", audio, layout="7.1"))
    blocks = list(read_blocks(tmp_path / "a", 16_000))
    assert {block.rate for block in blocks} == {16_000}
    levels = np.concatenate([block.samples for block in blocks]).std(axis=0)
    assert (levels > 0.01).tolist() == [place == 2 for place in range(8)]


def test_the_limit_holds_for_what_is_decoded(read):
    flac = encoded("flac")
    for data in (encoded("flac", piped=True), with_flac_length(encode("flac", sweep(6)), 100)):
        with pytest.raises(InputError, match=r"take lasts more than 0\.04 minutes"):
            read(data, None, 0.04)
    with pytest.raises(InputError, match="cut off"):
        read(with_flac_length(flac, 2**35))
    assert len(read(encoded("mp3"), None, 0.05)) == 3 * RATE


def test_a_long_file_is_refused_before_any_block_and_read_in_little_memory(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", np.zeros(20 * 60 * 8000, np.int16), 8000)
    with pytest.raises(InputError, match="lasts 20 minutes, and the limit is 19"):
        next(read_blocks(path, None, 19))
    tracemalloc.start()
    samples, _ = read_mono(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * samples.nbytes


def test_what_is_no_audio_file_is_named_as_such(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in ((tmp_path, "a folder"), (tmp_path / "pipe", "a stream")):
        with pytest.raises(InputError, match=f"{path.name} as audio: it is {cause}"):
            read_mono(path)
    for data in (b"", b"time,hz\n0,440\n"):
        with pytest.raises(InputError, match="It must be WAV, FLAC"):
            read(data)
    with av.open(silent := io.BytesIO(), "w", "mp4") as out:
        video = out.add_stream("mpeg4", 1, width=16, height=16)
        out.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode())
    with pytest.raises(InputError, match="no sound"):
        read(silent.getvalue())


@pytest.fixture
def listener():
    calls = []

    def answer():
        with suppress(OSError):
            while True:
                connection, caller = server.accept()
                calls.append(caller)
                connection.close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3", calls
        with suppress(OSError):
            server.shutdown(socket.SHUT_RDWR)


def test_no_playlist_or_url_is_followed(tmp_path, monkeypatch, listener):
    monkeypatch.chdir(tmp_path)
    url, calls = listener
    Path("a.mp3").write_bytes(encoded("mp3"))
    names = [url, "file:a.mp3", "concat:a.mp3|a.mp3"]
    for number, target in enumerate((url, "a.mp3", tmp_path / "a.mp3")):
        lists = {
            "m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{target}\n#EXT-X-ENDLIST\n",
            "ffconcat": f"ffconcat version 1.0\nfile '{target}'\n",
            "mpd": '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static">'
            '<Period><AdaptationSet mimeType="audio/mp4"><Representation id="0">'
            f"<BaseURL>{target}</BaseURL></Representation></AdaptationSet></Period></MPD>",
        }
        for suffix, text in lists.items():
            for name in (f"{number}.{suffix}", f"{number}.{suffix}.wav"):
                Path(name).write_text(text)
                names.append(name)
    for name in names:
        with pytest.raises(InputError, match="cannot read"):
            read_mono(Path(name))
    assert not calls


def test_only_tracks_whose_samples_are_as_before_keep_their_digest(tmp_path):
    notes = Notes(np.array([0.0]), np.array([1.0]), np.array([60], np.int16))

    def kept(data):
        (tmp_path / "a.wav").write_bytes(data)
        digest = Stem("a", "a", "a", tmp_path / "a.wav", notes, "notes").entry().digest
        return digest == hashlib.sha256(data + notes.to_bytes()).hexdigest()

    lossless = {"wav", "rf64", "w64", "aiff", "flac"}
    assert {kind for kind in (*KINDS, "ogg") if kept(encoded(kind))} == lossless
    assert kept(encoded("wav") + ID3V1)
    soundfile.write(adpcm := io.BytesIO(), sweep(), RATE, "IMA_ADPCM", format="WAV")
    for data in (adpcm.getvalue(), encoded("wav")[:9000]):
        assert not kept(data)
