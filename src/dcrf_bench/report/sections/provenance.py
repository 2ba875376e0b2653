"""What made these results."""

import pandas as pd

from dcrf_bench.report import published
from dcrf_bench.report.blocks import Section, Table
from dcrf_bench.results import Results
from dcrf_bench.settings.catalogue import DATASETS


def provenance(results: Results, data: str) -> Section:
    runs = results.summary["runs"].values()
    versions = {
        ", ".join(f"{name} {version}" for name, version in run["versions"].items()) for run in runs
    }
    facts = [
        ("Training runs", str(len(runs))),
        ("Trained at commit", "; ".join(sorted({run["commit"] for run in runs}))),
        ("Versions", "; ".join(sorted(versions))),
        ("Hardware", "; ".join(sorted({run["hardware"] for run in runs}))),
    ]
    for digest, manifest in results.summary["data"].items():
        title = DATASETS[manifest["dataset"]].title
        facts.append(("Data", f"{title}, release {manifest['release']}, digest {digest}"))
        for split in ("train", "validation", "test"):
            songs = [song for song in manifest["songs"] if song["split"] == split]
            tracks = sum(len(song["tracks"]) for song in songs)
            names = ", ".join(song["id"] for song in songs)
            facts.append((f"Split: {split}", f"{names} ({tracks} tracks)"))
    table = pd.DataFrame(facts, columns=["Item", "Value"])
    credits = dict.fromkeys(manifest["credit"] for manifest in results.summary["data"].values())
    return Section(
        "the.provenance",
        "Provenance",
        [
            Table("provenance", "The code, machine and split behind this page.", data, table),
            f"The experiment follows {published.CITATION}.",
            *(f"Data: {credit}" for credit in credits),
        ],
    )
