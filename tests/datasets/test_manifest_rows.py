import zipfile

import pytest

from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.datasets.custom.annotations import read_annotation
from dcrf_bench.datasets.custom.columns import Hints
from dcrf_bench.datasets.custom.loader import read_manifest

HEADER = ["song", "voice", "audio", "annotation"]


def write_workbook(path, **sheets):
    """The least that makes an .xlsx file."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    links = "".join(
        f'<Relationship Id="{name}" Type="{kind}/worksheet" Target="worksheets/{name}.xml"/>'
        for name in sheets
    )
    top = f'<Relationship Id="top" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", f"<Relationships>{top}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
    return path


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "manifest.csv").write_bytes(text.encode(encoding))
    ((song, (row,)),) = read_manifest(tmp_path / "manifest.csv", findings := Findings()).items()
    return song, row, findings.notes


@pytest.mark.parametrize(
    ("song", "encoding"),
    [
        *((song, "cp1252") for song in ("Bourrée", "Müller", "Sjøen", "Canção", "È", "Bach’s")),
        ("Калинка", "cp1251"),
        ("Dvořák", "utf-16"),
    ],
)
def test_a_few_accented_letters_come_out_right(tmp_path, song, encoding):
    text = f"{','.join(HEADER)}\r\n{song},a,{song}.wav,a.csv\r\n"
    name, row, notes = read(tmp_path, text, encoding)
    assert (name, row.audio.name) == (song, f"{song}.wav")
    assert len(notes) == encoding.startswith("cp")


def test_a_wrong_guess_of_the_code_page_is_shown(tmp_path):
    song, _, (note,) = read(tmp_path, f"{','.join(HEADER)}\nDvořák,a,a.wav,a.csv\n", "cp1250")
    assert f"it has “{song}”. If that is misspelt" in note


def test_hints_are_read_and_a_users_own_columns_are_not(tmp_path):
    header = "song,voice,audio,annotation,track,Annotation units"
    _, row, _ = read(tmp_path, f"{header}\nAir,a,a.wav,a.mid,7,ms\n")
    assert row.hints == Hints(units="ms")


def test_a_workbook_is_read_like_text(tmp_path):
    header = ["start", "end", "midi"]
    path = write_workbook(
        tmp_path / "all.xlsx",
        about=[["Our choir"]],
        tracks=[HEADER, [12, "flûte", "a.wav", "all.xlsx"]],
        high=[header, [0.1, 1, 69]],
        low=[header, [0.1, 1, 48]],
    )
    (row,) = read_manifest(path, Findings())["12"]
    assert row.voice == "flûte"
    with pytest.raises(InputError, match=r"annotation_track to one of: 1 \(high\), 2 \(low\)"):
        read_annotation(path)
    (tmp_path / "low.csv").write_text("start,end,midi\n0.1,1,48\n")
    low = read_annotation(path, Hints(track="low")).notes
    assert low.to_bytes() == read_annotation(tmp_path / "low.csv").notes.to_bytes()
