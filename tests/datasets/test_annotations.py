import json

import numpy as np
import pytest

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.custom.annotations import read_annotation, summarise
from dcrf_bench.datasets.custom.columns import Hints

TIMES = np.array([0.25, 0.75, 1.25, 1.75, 2.5])
LABELS = [-1, 69, -1, 60, 62]
NOTES = "start,end,midi\n0.5,1,69\n1.5,2,60\n2,3,62\n"
SONIC = "0.500000000,440,0.500000000,0.8,\n1.5,261.626,0.5,0.8,a label\n2,293.66,1,0.8,\n"


def f0_rows(row, rest=None):
    points = [(step / 50, 440 * (25 <= step < 50)) for step in range(75)]
    points += [(step / 50, 261.6 if step < 100 else 293.7) for step in range(75, 150)]
    kept = ((time, hz or rest) for time, hz in points if hz or rest is not None)
    return "".join(row.format(time, hz) + "\n" for time, hz in kept)


def tracked(row, rest="0.03", voiced="0.9"):
    """A pitch in every row, as CREPE writes."""
    points = (line.split() for line in f0_rows("{} {}", 0).splitlines())
    cells = ((t, 99, rest) if hz == "0" else (t, hz, voiced) for t, hz in points)
    return "".join(row.format(*each) + "\n" for each in cells)


def jams(*annotations):
    return json.dumps({"annotations": [{"namespace": n, "data": d} for n, d in annotations]})


POINTS = [[float(cell) for cell in line.split()] for line in tracked("{} {} {}").splitlines()]
JAMS_NOTES = [
    {"time": time, "duration": duration, "value": value, "confidence": None}
    for time, duration, value in ((0.5, 0.5, 69), (1.5, 0.5, 60), (2, 1, 62))
]
CONTOUR = {
    "time": [time for time, _, _ in POINTS],
    "value": [{"index": 0, "frequency": hz, "voiced": sure > 0.5} for _, hz, sure in POINTS],
    "confidence": [None] * len(POINTS),
}
PRAAT = 'File type = "ooTextFile"\nObject class = "PitchTier"\n\n'
FORMS = {
    "numbers in a label": "start,end,midi,label\n"
    + "".join(f"{row},bar 1 beat 2\n" for row in NOTES.split()[1:]),
    "a row of units": "start,end,pitch\n(ms),(ms),\n500,1000,69\n1500,2000,60\n2000,3000,62\n",
    "a typographic minus": f0_rows("{},{}", "−220"),
    "a comment above spaces": "# take 2\n0.5 1 A4\n1.5 2 C4\n2 3 D4\n",
    "F0 as names, with labels": "time,note,label\n"
    + f0_rows("{},{},x").replace("440", "A4").replace("261.6", "C4").replace("293.7", "D4"),
    "CREPE": "time,frequency,confidence\n" + tracked("{},{},{}"),
    "CREPE with no header": tracked("{},{},{}"),
    "the same with a missing confidence": tracked("{},{},{}").replace("0.9\n", "nan\n", 1),
    "a confidence in percent": "time,f0,conf\n" + tracked("{},{},{}", "3", "90"),
    "a voicing flag": "t,f0,voiced_prob,voiced\n" + tracked("{},{},0.2,{}", "False", "True"),
    "notes, whose confidence is not read": "start,end,midi,confidence\n"
    + "0.5,1,69,0.1\n1.5,2,60,0.1\n2,3,62,0.1\n",
    "F0 with names as labels": f0_rows("{},{},A4"),
    "start, end, MIDI": "0.5,1,69\n1.5,2,60\n2,3,62\n3,4,64\n",
    "start, duration, MIDI": "0.5, 0.5, 69\n1.5, 0.5, 60\n2, 1, 62\n",
    "Audacity": "0.5\t1\tA4\n\\\t400.0\t500.0\n1.5\t2\tC4\n2\t3\tD4\n",
    "lab": "0 0.5 N\n0.5 1 A4\n1 1.5 sil\n1.5 2 C4\n2 3 D4\n",
    "PHENICX": "0.5,1,A4\n1.5,2,C4\n2,3,D4\n",
    "NumPy": "# start end midi\n5.0e-01 1.0e+00 6.9e+01\n1.5 2 60\n2 3 62\n# the end\n",
    "NumPy with spaces at the ends": "# start end midi \n0.5 1 69 \n1.5 2 60 \n2 3 62 \n",
    "NumPy with commas": "# start end midi\n0.5,1,69.1\n1.5,2,60\n2,3,62\n",
    "Basic Pitch": "start_time_s,end_time_s,pitch_midi,velocity,pitch_bend\n"
    "2,3,62,80,1,1,0,-1\n1.5,2,60,70\n0.5,1,69,90,1,1\n",
    "aubio": "0.4\t\n69.000000\t0.5\t1\t\n60.000000\t1.5\t2\t\n62.000000\t2\t3\t\n3.5\t\n",
    "two tabs": "0.5\t\t440\t\t0.5\n1.5\t\t261.6\t\t0.5\n2\t\t293.7\t\t1\n",
    "PitchTier": f"{PRAAT}xmin = 0 \nxmax = 3 \npoints: size = 100 \n"
    + f0_rows("points [1]:\n    number = {} \n    value = {} "),
    "short PitchTier": f"{PRAAT}0\n3\n100\n" + f0_rows("{}\n{}"),
    "PitchTier spreadsheet": '"ooTextFile"\n"PitchTier"\n0 3 100\n' + f0_rows("{}\t{}"),
    "JAMS notes": jams(("beat", [{}]), ("note_hz", []), ("note_midi", JAMS_NOTES)),
    "a JAMS contour": jams(("pitch_contour", CONTOUR)),
    "a spreadsheet's notes": NOTES,
    "semicolons and decimal commas": NOTES.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'start,end,midi\n"0,5",1,69\n"1,5",2,60\n2,3,62\n',
    "a mark, a title and empty rows": "\ufeffMy song, take 2\r\n\r\n" + NOTES + ",,\n\n",
    "other names and order": "Pitch\tDuration (s)\tOnset (s)\n62\t1\t2\n69\t.5\t.5\n60\t.5\t1.5\n",
    "milliseconds by name": "start_ms,end_ms,hz\n500,1000,440\n1500,2000,262\n2000,3000,294\n",
    "note names": "start,end,note\n0.5,1,A4\n1.5,2,B#3\n2,3,D4\n",
    "two pitch columns": "start,end,note,midi\n0.5,1,x,69\n1.5,2,y,60\n2,3,z,62\n",
    "Sonic Visualiser's and Tony's notes": SONIC,
    "the same with its header": "TIME,VALUE,DURATION,LEVEL,LABEL\n" + SONIC,
    "start, duration, hertz": "0.5,0.5,440\n1.5,0.5,262\n2,1,294\n",
    "start, end, hertz under a title": "My song\n0.5 1 440\n1.5 2 262\n2 3 294\n3 4 330\n",
    "F0 with no rows in rests": f0_rows("{},{}"),
    "F0 with labels": f0_rows("{},{},New Point"),
    "F0 with negative rests": f0_rows("{}\t{}", -220),
    "F0 with empty rests": f0_rows("{},{}", ""),
    "F0 with NaN": "time,frequency,confidence\n" + f0_rows("{},{},0.9", "NaN"),
    "F0 with decimal commas": f0_rows("{};{}", 0).replace(".", ","),
}


def labels(tmp_path, text, **hints):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    return read_annotation(tmp_path / "labels.csv", Hints(**hints)).notes.at(TIMES).tolist()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(tmp_path, form):
    assert labels(tmp_path, FORMS[form]) == LABELS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,midi\n0,1,60\n1,x,60\n2,3,y\n", r"line 3: end is 'x'.*\n.*line 4: midi is 'y'"),
        ("start,end,midi\n0,1,440\n", "line 2: 440 is not a MIDI number"),
        ("start,end,midi\n0,1,60\n2,0.5,60\n", "line 3: the note ends before it starts"),
        ("start,end,midi\n0,1,60\n0,1,64\n", "overlap 50%"),
        ("time;hz\n0;440\n0,01;1,046\n", "line 3: 1.046 is not a frequency"),
        ("time,hz\n0,440\n0,220\n", "another row has this time"),
        ("time,hz\n0,440\n0.5,220\n1,330\n", "Notes need an end"),
        ("a,b\n0,440\n", "line 1: the header has no known"),
        ("time,onset,hz\n0,1,440\n", "both look like the start"),
        ("0,2,C4\n0,2,E4\n", "(?s)overlap 50%.*annotation_layout"),
        ("time,hz,confidence\n" + tracked("{},{},0.1"), "under dataset.least_confidence"),
        (f"{PRAAT}0\n3\n100\n0.5\n440\n", "cut short"),
        (PRAAT.replace("PitchTier", "TextGrid"), "no PitchTier"),
        (jams(("note_midi", [{"time": 1}])), "as JAMS: KeyError"),
        ("start,end,midi\n0,5,1,69\n", "line 2: more cells"),
        ("start,end,midi\n", "no row has a time and a pitch"),
        ("start,end,pitch\n0,1,60\n1,2,640\n2,3,62\n", "line 3: 640 is not a MIDI number"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        labels(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "advice", "hints"),
    [
        (
            "0.5,1,69\n1.5,2,60\n2,3,62\n",
            "layout to .*'start end pitch'",
            {"layout": "start end pitch"},
        ),
        (
            "n,a,b,c\n1,500,1000,69\n2,1500,2000,60\n3,2000,3000,62\n",
            "annotation_layout",
            {"layout": "skip start end pitch", "units": "ms, MIDI"},
        ),
        (
            "".join(f"{pitch}\n" * 10 for pitch in (0, 69, 0, 60, 62, 62)),
            "annotation_units",
            {"units": "midi every 50 ms from 25 ms"},
        ),
        (
            jams(("pitch_hz", JAMS_NOTES), ("note_midi", JAMS_NOTES)),
            r"annotation_track to one of: 1 \(pitch_hz\), 2",
            {"track": "2.0"},
        ),
    ],
)
def test_the_manifest_settles_what_is_ambiguous(tmp_path, text, advice, hints):
    with pytest.raises(InputError, match=advice):
        labels(tmp_path, text)
    assert labels(tmp_path, text, **hints) == LABELS


@pytest.mark.parametrize("hints", [{"layout": "start ende midi"}, {"units": "beats"}])
def test_a_misspelt_hint_is_refused(tmp_path, hints):
    with pytest.raises(InputError, match=f"annotation_{next(iter(hints))} .*Expected"):
        labels(tmp_path, NOTES, **hints)


def test_a_pitch_vector_starts_at_twenty_milliseconds(tmp_path):
    (tmp_path / "a.pv").write_text("0 \n57.9108 \n0 \n")
    notes = read_annotation(tmp_path / "a.pv").notes
    assert (*notes.start_seconds, *notes.end_seconds, *notes.pitches) == (0.03, 0.05, 58)


def test_a_stray_low_frequency_is_read_as_written_with_a_remark(tmp_path):
    rows = [f"{n / 100}\t{8.427 if n == 150 else 3 if n == 151 else 440}\n" for n in range(300)]
    (tmp_path / "a.txt").write_text("".join(rows))
    found = read_annotation(tmp_path / "a.txt")
    assert found.notes.exactly_at([1.49, 1.5, 1.51]) == pytest.approx([69, 0.524, 0], abs=1e-3)
    assert "under 16 Hz in line 151, 152" in found.notes.remark
    (tmp_path / "a.txt").write_text("".join(rows[100:200]))
    with pytest.raises(InputError, match="line 51") as refusal:
        read_annotation(tmp_path / "a.txt")
    assert "header" not in str(refusal.value).replace(str(tmp_path), "")


def test_a_bass_line_in_whole_hertz_stays_in_hertz(tmp_path):
    assert labels(tmp_path, "0.5,82,0.5\n1.5,65,0.5\n2,73,1\n") == [-1, 40, -1, 36, 38]
    assert labels(tmp_path, "0.5,111,0.5\n1.5,66,0.5\n2,73,1\n") == [-1, 45, -1, 36, 38]


def test_the_threshold_is_used_and_files_that_agree_are_summed_up(tmp_path):
    paths = [tmp_path / f"{number}.csv" for number in range(5)]
    for path, text in zip(
        paths, [NOTES, tracked("{},{},{}", "0.4"), *[tracked("{},{},{}")] * 3], strict=True
    ):
        path.write_text(text)
    assert summarise((path, read_annotation(path, least_confidence=0.3)) for path in paths) == [
        f"{paths[0]}: read as notes (start end pitch) in seconds and MIDI numbers",
        f"{paths[1]} and 3 more: read as F0 (start pitch confidence) in seconds and hertz; "
        "a confidence under 0.3 is a rest, which takes 0% to 33% of the rows",
    ]
