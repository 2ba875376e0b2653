"""These checks read a study's data and try the user's models."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from dcrf_bench.common.errors import TOO_HIGH, Findings, InputError, listed
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.datasets.checks.survey import Copy, Survey, copies_among, leaks, survey
from dcrf_bench.datasets.roots import DOWNLOADS, download_name, named_root, without_folders
from dcrf_bench.datasets.splitting import assign_splits
from dcrf_bench.datasets.tracks import Song, loader_of
from dcrf_bench.settings.run import START_FROM, BaseRunSettings, DatasetSettings
from dcrf_bench.temporal.own_files import files_read
from dcrf_bench.workflow.needs import DataUse, Needs

Files = dict[str, str | None]  # each with its digest


def check_needs(needs: Needs, findings: Findings) -> dict[str, Any]:
    """Make the checks, and return what the planner needs to know of the user's models."""
    surveys: dict[DatasetSettings, Survey] = {}
    for dataset in dict.fromkeys(use.dataset for use in needs.data):
        with findings.attempt():
            uses = [use for use in needs.data if use.dataset == dataset]
            if found := _check_dataset(dataset, uses, findings):
                surveys[dataset] = found
    _check_across(needs.data, surveys, findings)
    list_songs = cache(lambda dataset: loader_of(dataset).list_songs(dataset))
    for start in needs.starts:
        with findings.attempt(f"{START_FROM}: "):
            tested = [
                (use.dataset.name, song)
                for use in start.tests
                if not findings.problems and (found := surveys.get(use.dataset))
                for splits in [_splits(found, use)]
                for song in list_songs(found.dataset)
                if splits.get(song.id) == "test"
            ]
            _check_start(start.settings, tested, findings)
    return _check_models(needs.models, findings)


def _check_dataset(
    dataset: DatasetSettings, uses: list[DataUse], findings: Findings
) -> Survey | None:
    entry, root = DATASETS[dataset.name], named_root(dataset)
    if root is None and entry.root_variable:
        root = DOWNLOADS / download_name(dataset)
        if not root.is_dir():
            findings.notes.append(f"{entry.title} is not downloaded yet, and is checked when it is")
            return None
    earlier = len(findings.remarks)
    located = dataset.model_copy(update={"root": root and str(root)})
    found = survey(located, findings, together=any(use.voices > 1 for use in uses))
    voices = {song.id: [track.voice for track in song.tracks] for song in found.songs}
    tracks = sum(map(len, voices.values()))
    song_word, track_word = entry.units
    findings.notes.append(f"{entry.title}: {len(voices)} {song_word}s, {tracks} {track_word}s")
    findings.remark(*(copy.message for copy in found.copies))
    if root and (remarks := "\n".join(findings.remarks[earlier:])):
        findings.remarks[earlier:] = without_folders(remarks, dataset, root).split("\n")
    advice = ", or give both songs one name in a column `tune`" * (dataset.name == "custom")
    for use in uses:
        with findings.attempt(f"Each {song_word} counts as a song: " * (song_word != "song")):
            splits = _splits(found, use)
            if use is uses[0]:
                for part in ("train", "validation", "test", None):
                    if songs := sorted(song for song in voices if splits.get(song) == part):
                        findings.notes.append(f"  {part or 'not used'}: {listed(songs)}")
            if not splits:
                raise InputError(f"{root or entry.title} has no {song_word} left to test")
            findings.problems += leaks(found.copies, splits, advice)
            for song, part in splits.items():
                wanted = max(use.voices, use.test_voices if part == "test" else 0)
                if (count := len(set(voices[song]))) < wanted:
                    findings.problems.append(
                        f"{root or entry.title}: song {song!r} has {count} voice"
                        f"{'s' * (count > 1)}, and the study mixes {wanted}"
                    )
    return found


def _splits(found: Survey, use: DataUse) -> Mapping[str, str]:
    """Return the split of each song that is used. A dataset that only tests has no other part."""
    splits = assign_splits({song.id: song.tune for song in found.songs}, use.split)
    if use.trained_on:
        return {song: "test" for song, part in splits.items() if part in use.tested}
    return splits


def _check_across(
    uses: list[DataUse], surveys: dict[DatasetSettings, Survey], findings: Findings
) -> None:
    """Refuse test audio of another dataset that a run is trained or validated on."""

    @cache
    def shared(*datasets: DatasetSettings) -> list[Copy]:
        # Each song is named with its side, since two datasets may use one name.
        sides = [surveys[dataset].sounds for dataset in datasets]
        sounds = [s._replace(song=f"{n}{s.song}") for n, side in enumerate(sides) for s in side]
        found = copies_among(sounds) if all(sides) else ()
        return [copy for copy in found if copy.first.song[0] != copy.second.song[0]]

    for use in uses:
        if use.trained_on and surveys.keys() >= {use.trained_on[0], use.dataset}:
            trained = DataUse(*use.trained_on)
            with suppress(InputError):  # a split that cannot be made has been named
                fitted = _splits(surveys[trained.dataset], trained).items()
                splits = {f"0{song}": part for song, part in fitted if part != "test"}
                splits |= {f"1{song}": "test" for song in _splits(surveys[use.dataset], use)}
                findings.problems += leaks(shared(trained.dataset, use.dataset), splits)


def _check_start(
    settings: BaseRunSettings, tested: list[tuple[str, Song]], findings: Findings
) -> None:
    """Refuse a model's file that does not fit, and remark on test songs that it has seen."""
    from dcrf_bench.results.model_file import ModelFile  # here, since these load torch
    from dcrf_bench.training.system import build_system

    assert settings.start_file
    file = ModelFile.read(settings.start_file)
    file.weights_for(build_system(settings), settings)
    findings.notes += [note for note in file.notes_on(settings) if note not in findings.notes]
    seen = {song.id: None for name, song in tested if file.header.card.has_seen(name, song)}
    remark = (
        f"{file.title} was trained or chosen on {listed(seen)}, which this study tests on. "
        f"So its {TOO_HIGH}, as are those of a model that starts from it"
    )
    if seen and remark not in findings.remarks:
        findings.notes.append(remark)
        findings.remarks.insert(0, remark)


def _check_models(models: list[BaseRunSettings], findings: Findings) -> dict[str, Any]:
    """Return the `files` that the models read and their `traits`, each by a model's `reading`."""
    probed: dict[str, list[Any]] = {}
    files: dict[str, Files] = {}
    traits: dict[str, list[str]] = {}
    for settings in models:
        from dcrf_bench.training.probing import probe  # here, since it loads torch

        ((name, model),) = settings.own_models.items()
        reading = model.reading
        with findings.attempt(f"models.{name}: "):
            with files_read(model) as read:
                found = probe(settings)
            probed.setdefault(name, []).append(found)
            files.setdefault(reading, {}).update(read)
            traits[reading] = sorted({*traits.get(reading, []), *found.traits})
    for name, trials in probed.items():
        sizes = [trial.parameters for trial in trials]
        counts = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
        own = f", and its own {', '.join(trials[0].methods)}" if trials[0].methods else ""
        findings.notes.append(f"Model {name}: runs, with {counts} parameters in all{own}")
        for remark in dict.fromkeys(remark for trial in trials for remark in trial.remarks):
            findings.remark(f"Model {name}: {remark}")
    return {"files": files, "traits": traits}
