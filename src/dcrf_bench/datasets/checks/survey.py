"""Reads all of a dataset, and gathers what is wrong with it or worth knowing about it."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import NamedTuple

from dcrf_bench.audio.reading import read_mono
from dcrf_bench.audio.synthesis.soundfont import SoundFont
from dcrf_bench.common.errors import Findings, InputError, listed
from dcrf_bench.datasets import mir1k, quartets
from dcrf_bench.datasets.catalogue import DATASETS, CheckSettings
from dcrf_bench.datasets.checks.agreement import TrackedPitch, check_labels
from dcrf_bench.datasets.checks.copies import Fingerprint, parts_of_mixes, same_recordings
from dcrf_bench.datasets.checks.transcripts import check_texts, check_utterance
from dcrf_bench.datasets.custom.annotations import read_annotation, summarise
from dcrf_bench.datasets.custom.loader import CustomSettings, Row, read_manifest, tune_of
from dcrf_bench.datasets.labels import NO_NOTES
from dcrf_bench.datasets.manifest import TrackEntry
from dcrf_bench.datasets.roots import root_of
from dcrf_bench.datasets.speech import Corpus
from dcrf_bench.datasets.tracks import (
    BACKING,
    SLACK_SECONDS,
    Recording,
    Song,
    check_recordings,
    loader_of,
)
from dcrf_bench.settings.run import DatasetSettings

ANY_RATE = 16_000  # a file is read at its own


class Sound(NamedTuple):
    song: str
    where: str  # its file, or its row of the manifest
    subject: str  # what a message about it starts with
    mixed: bool
    fingerprint: Fingerprint


class Copy(NamedTuple):
    """Two tracks share a recording. The harm that this does depends on the split."""

    first: Sound
    second: Sound
    message: str


class Survey(NamedTuple):
    dataset: DatasetSettings
    songs: list[Song]  # as far as they can be listed
    sounds: list[Sound]
    copies: list[Copy]


def survey(dataset: DatasetSettings, findings: Findings, together: bool = False) -> Survey:
    """Check a dataset. Tracks of a song that are mixed `together` must be equally long."""
    inspection = _Inspection(dataset, findings, together)
    own = {"custom": _custom, "an4": _speech, "speech": _speech, "quartets": _quartets}
    own["songs"] = _rendered_songs
    songs = own.get(dataset.name, _any_loader)(dataset, inspection)
    return Survey(dataset, songs, inspection.sounds, list(copies_among(inspection.sounds)))


def copies_among(sounds: list[Sound]) -> Iterator[Copy]:
    """Yield each two that are one recording, and each mix with a part of another song in it."""
    for i, j in same_recordings([sound.fingerprint for sound in sounds]):
        first, second = sounds[i], sounds[j]
        yield Copy(first, second, f"{second.subject} is the same recording as {first.where}")
    parts, mixes = ([each for each in sounds if each.mixed == kind] for kind in (False, True))
    found = parts_of_mixes(*([each.fingerprint for each in kind] for kind in (parts, mixes)))
    for part, mix in ((parts[i], mixes[j]) for i, j in found):
        if part.song != mix.song:
            yield Copy(part, mix, f"{mix.subject} has the same recording in it as {part.where}")


def leaks(copies: list[Copy], splits: Mapping[str, str], advice: str = "") -> Iterator[str]:
    """Yield a problem for each recording that is on two sides of the split."""
    for copy in copies:
        first, second = splits.get(copy.first.song), splits.get(copy.second.song)
        if first and second and first != second:
            sides = f"one is for {second} and the other for {first}"
            yield f"{copy.message}, but {sides}. Remove one{advice}"


class _Inspection:
    """The checks that all datasets share. Of the audio it keeps only fingerprints."""

    def __init__(self, dataset: DatasetSettings, findings: Findings, together: bool) -> None:
        self.findings, self.together = findings, together
        self.in_hertz = dataset.labels == "hertz"
        self.least_agreement = dataset.own(CheckSettings).least_agreement
        if DATASETS[dataset.name].test_set and "least_agreement" not in (dataset.model_extra or {}):
            self.least_agreement = 0
        self.sounds: list[Sound] = []

    def remember(self, song: str, track: Recording, row: str = "") -> None:
        """Keep a recording for the search for copies. `row` is its place in a manifest."""
        names = (
            (f"that of {row}", f"{row}: {track.source}") if row else (track.source, track.source)
        )
        sound = Fingerprint.of(track.samples, track.sample_rate)
        self.sounds.append(Sound(song, *names, self.in_hertz and track.is_mix, sound))

    def check_labels(self, recordings: dict[str, Recording]) -> None:
        """Hold the labels of a song's tracks against their audio. The keys start the messages."""
        tracks = recordings.values()
        pitches = {each.source: TrackedPitch.of(each.samples, each.sample_rate) for each in tracks}
        for where, recording in recordings.items():
            with self.findings.attempt(f"{where}: "):
                remarks = check_labels(recording, pitches, self.least_agreement, self.in_hertz)
                self.findings.remark(*(f"{where}: {remark}" for remark in remarks))


def _any_loader(dataset: DatasetSettings, inspection: _Inspection) -> list[Song]:
    loader = loader_of(dataset)
    songs = loader.list_songs(dataset)
    for song in songs if dataset.root else []:  # rendered audio is right as it is made
        with inspection.findings.attempt():
            recordings = loader.read_song(dataset, song.id, ANY_RATE)
            for group in [recordings] if inspection.together else ([each] for each in recordings):
                check_recordings(group)
            # MIR-1K's singers chose among the same karaoke tracks, as its page says.
            labelled = [each for each in recordings if each.voice != BACKING]
            for recording in labelled:
                inspection.remember(song.id, recording)
            inspection.check_labels({each.source: each for each in labelled})
    return songs


def _quartets(dataset: DatasetSettings, inspection: _Inspection) -> list[Song]:
    """Check what the quartets are made from, since rendering them is slow."""
    if dataset.labels != "hertz":
        raise InputError("the rendered quartets need `task: ensemble` or `task: melody`")
    SoundFont(root_of(dataset))
    if dataset.own(quartets.QuartetSettings).singers:
        singers = quartets.singers_dataset()
        own = _Inspection(dataset, inspection.findings, together=False)
        splits = {song.id: "train" for song in _any_loader(singers, own)}
        splits |= dict.fromkeys(mir1k.VALIDATION_SINGERS, "validation")
        splits |= dict.fromkeys(mir1k.TEST_SINGERS, "test")
        inspection.findings.problems += leaks(list(copies_among(own.sounds)), splits)
    return quartets.list_songs(dataset)


def _rendered_songs(dataset: DatasetSettings, inspection: _Inspection) -> list[Song]:
    """Check MIR-1K, since the rest is right as it is made."""
    if not find_spec("pyworld"):
        raise InputError("the dataset songs needs the WORLD vocoder: pip install pyworld")
    _any_loader(dataset.model_copy(update={"name": "mir1k"}), inspection)
    return loader_of(dataset).list_songs(dataset)


def _speech(dataset: DatasetSettings, inspection: _Inspection) -> list[Song]:
    corpus = Corpus(dataset)
    check_texts(corpus, inspection.findings)
    for transcript in corpus.transcripts:
        with inspection.findings.attempt():
            recording = corpus.read(transcript)
            check_utterance(recording, inspection.findings)
            inspection.remember(transcript.speaker, recording)
    return corpus.speakers()


def _custom(dataset: DatasetSettings, inspection: _Inspection) -> list[Song]:
    """Read a manifest row by row, so that every fault is named with its line."""
    manifest, findings = root_of(dataset), inspection.findings
    least_confidence = dataset.own(CustomSettings).least_confidence
    songs = read_manifest(manifest, findings, inspection.in_hertz)
    first_with: dict[bytes, Row] = {}
    seconds, annotations = 0.0, []
    for song, rows in songs.items():
        recordings, labelled = {}, {}
        for row in rows:
            with findings.attempt(f"{row.where}: "):
                recordings[row.where] = _read_audio(row, first_with)
                inspection.remember(song, recordings[row.where], row.where)
            if row.annotation is None:
                continue
            with findings.attempt(f"{row.where}: "):
                annotation = read_annotation(row.annotation, row.hints, least_confidence)
                annotations.append((row.annotation, annotation))
                if row.where in recordings:
                    labelled[row.where] = replace(recordings[row.where], notes=annotation.notes)
        inspection.check_labels(labelled)
        _check_lengths(recordings, inspection)
        seconds += sum(each.seconds for each in recordings.values())
    findings.remark(*summarise(annotations))
    voices = Counter(row.voice for rows in songs.values() for row in rows)
    findings.notes.append(f"{manifest}: {seconds / 60:,.1f} minutes of audio in all")
    findings.notes.append(f"Voices: {listed(f'{voice} ({n})' for voice, n in voices.items())}")

    def entry(row: Row) -> TrackEntry:
        return TrackEntry(name=row.name, voice=row.voice, instrument=row.voice, digest="")

    return [Song(song, tune_of(song, rows), list(map(entry, rows))) for song, rows in songs.items()]


def _read_audio(row: Row, first_with: dict[bytes, Row]) -> Recording:
    """Read a row's audio without its labels, and refuse it if an earlier row has the same."""
    samples, rate = read_mono(row.audio)
    recording = Recording(row.name, row.voice, str(row.audio), samples, rate, NO_NOTES)
    check_recordings([recording])
    first = first_with.setdefault(hashlib.sha256(samples.tobytes()).digest(), row)
    if first is not row:
        raise InputError(f"{row.audio} is the same audio as that of {first.where}")
    return recording


def _check_lengths(recordings: dict[str, Recording], inspection: _Inspection) -> None:
    """Remark on the tracks that the loader pads, or refuse those that it does not."""
    if not inspection.in_hertz:
        longest = max((each.seconds for each in recordings.values()), default=0)
        for where, recording in recordings.items():
            if (short := longest - recording.seconds) > SLACK_SECONDS:
                remark = f"the audio is {short:.2f} s shorter than its song, so silence is added"
                inspection.findings.remark(f"{where}: {remark}")
    elif inspection.together and recordings:
        with inspection.findings.attempt():
            check_recordings(list(recordings.values()))
