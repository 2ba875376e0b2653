"""Time the loop from a changed setting to its report: python -m dcrf_bench.benchmarks.loop

The studies have next to no training, so what is timed is the workflow itself.
docs/loop.md has the method and the figures.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import soundfile
import yaml

RATE, NOTE_SECONDS, NOTES = 16_000, 0.3, 10
MODULES = {"speech": ["dnn", "dnn_softmax", "dnn_dcrf"]}
_FEW_STEPS = {"epochs": 2, "validate_every": 1}
_F0 = {"training": _FEW_STEPS | {"segments_per_epoch": 8, "segment_seconds": 1}}
STUDIES: dict[str, dict[str, Any]] = {
    "louder_voice": {"training": _FEW_STEPS | {"segment_seconds": 1}, "toy": None},
    "melody": _F0,
    "ensemble": _F0,
    "speech": {
        "dataset": {"name": "speech", "root": "clips"},
        "training": _FEW_STEPS,
        "monophone": {"iterations": 2, "components": 1},
        "triphone": {"iterations": 1, "components": 1, "states": 12},
    },
}


def write_clips(folder: Path, as_speech: bool) -> None:
    """Write six clips of tones: three songs of two voices, or three speakers of two words."""
    random, rows = np.random.default_rng(0), ["song,voice,audio,annotation"]
    seconds = np.arange(round(NOTE_SECONDS * RATE)) / RATE
    for song, (voice, lowest) in ((s, v) for s in "abc" for v in (("high", 64), ("low", 50))):
        (stem := folder / song / voice).parent.mkdir(parents=True, exist_ok=True)
        steps = random.integers(2 if as_speech else 12, size=NOTES)
        pitches = 55 + 12 * steps + random.random() if as_speech else lowest + steps
        phases = 2 * np.pi * 440 * 2 ** ((pitches[:, None] - 69) / 12) * seconds
        tones = sum(0.3 / k**2 * np.sin(k * phases) for k in (1, 2, 3)) * np.hanning(len(seconds))
        soundfile.write(stem.with_suffix(".wav"), tones.ravel(), RATE)
        if as_speech:
            stem.with_suffix(".txt").write_text(" ".join(("do", "mi")[step] for step in steps))
            continue
        notes = (f"{i * NOTE_SECONDS},{(i + 1) * NOTE_SECONDS},{p}" for i, p in enumerate(pitches))
        stem.with_suffix(".csv").write_text("\n".join(["start,end,midi", *notes]))
        rows.append(f"{song},{voice},{song}/{voice}.wav,{song}/{voice}.csv")
    if as_speech:
        (folder / "lexicon.txt").write_text("do O\nmi I\n")
        words = "".join(f"-0.4771\t{word}\n" for word in ("</s>", "do", "mi"))
        arpa = f"\\data\\\nngram 1=4\n\n\\1-grams:\n-99\t<s>\n{words}\n\\end\\\n"
        (folder / "words.arpa").write_text(arpa)
    else:
        (folder / "manifest.csv").write_text("\n".join(rows))


def run_study(folder: Path, task: str, rates: list[float], *options: str, seeds: int = 2) -> float:
    """Run Snakemake on two cores, on three modules at these rates, and return its seconds."""
    grid: dict[str, Any] = {"model.temporal": MODULES.get(task, ["none", "bilstm", "dcrf"])}
    study: dict[str, Any] = {
        "task": task,
        "study": "loop",
        "dataset": {"name": "custom", "root": "clips"},
        "device": "cpu",
        "seeds": seeds,
        "enabled": ["loop"],
        "experiments": {"loop": {"grid": grid}},
    } | STUDIES[task]
    study["training"] = study["training"] | {"lr": rates[0]}
    grid |= {"training.lr": rates} if rates[1:] else {}
    (folder / "loop.yaml").write_text(yaml.safe_dump(study))
    command = [sys.executable, "-m", "snakemake", *options, "--cores=2", "--configfile=loop.yaml"]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began


def measure(folder: Path, task: str, repeats: int) -> Iterator[tuple[str, list[float]]]:
    """Yield each thing that is asked of the study, with the seconds of each repeat."""
    subprocess.run([sys.executable, "-m", "dcrf_bench", "init", folder], capture_output=True)
    write_clips(folder / "clips", as_speech=task == "speech")
    first, *rates = (0.001 * (1 + number) for number in range(repeats + 1))
    yield "first run", [run_study(folder, task, [first])]
    yield "changed rate", [run_study(folder, task, [rate]) for rate in rates]
    yield "nothing to do", [run_study(folder, task, rates[-1:]) for _ in rates]
    many = [0.1 + 0.001 * number for number in range(134)]
    yield "planning 2,010 runs", [run_study(folder, task, many, "-n", seeds=5) for _ in rates]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown; default: 3")
    given = parser.parse_args()
    for task in given.tasks:
        with tempfile.TemporaryDirectory() as folder:
            for name, times in measure(Path(folder), task, max(given.repeats, 1)):
                spread = f" ({min(times):.1f} to {max(times):.1f})" * (len(times) > 1)
                print(f"{task:13}{name:20}{median(times):6.1f} s{spread}", flush=True)


if __name__ == "__main__":
    main()
