"""G: an n-gram model as a transducer, by kaldilm."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from dcrf_bench.tasks.speech.ngrams import END, START, Ngram

EPSILON, BACK_OFF, FIRST_LABEL = 0, 1, 2


def grammar_text(ngrams: Sequence[Ngram], words: Sequence[str]) -> str:
    """Write the n-grams in OpenFst's text format, with words numbered from FIRST_LABEL."""
    import kaldilm  # of the extra `speech`, which the settings ask for by name

    # Words go by their numbers, so that no spelling can trouble its parser.
    names = {word: str(label) for label, word in enumerate(words, FIRST_LABEL)}
    symbols = ["<eps>", "#0", *names.values(), START, END]
    with tempfile.TemporaryDirectory() as folder, _only_warnings(Path(folder, "log")):
        arpa, table = Path(folder, "model.arpa"), Path(folder, "words.txt")
        arpa.write_text(_arpa(ngrams, names))
        table.write_text("".join(f"{name} {label}\n" for label, name in enumerate(symbols)))
        return kaldilm.arpa2fst(str(arpa), disambig_symbol="#0", read_symbol_table=str(table))


@contextmanager
def _only_warnings(log: Path) -> Iterator[None]:
    """Hide kaldilm's line for every section that it reads, which it has no switch for."""
    with log.open("w+") as file, os.fdopen(os.dup(2), "w") as terminal:
        os.dup2(file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)
    sys.stderr.writelines(line for line in log.read_text().splitlines(True) if "[W]" in line)


def _arpa(ngrams: Sequence[Ngram], names: Mapping[str, str]) -> str:
    highest = max(len(words) for words, *_ in ngrams)
    counts, sections = ["\\data\\"], []
    for order in range(1, highest + 1):
        lines = [
            f"{probability}\t{' '.join(names.get(word, word) for word in words)}"
            + f"\t{back_off}" * (order < highest)
            for words, probability, back_off in ngrams
            if len(words) == order
        ]
        counts.append(f"ngram {order}={len(lines)}")
        sections += ["", f"\\{order}-grams:", *lines]
    return "\n".join([*counts, *sections, "\\end\\\n"])
