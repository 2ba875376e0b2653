import re
from pathlib import Path


def test_the_tutorial_runs_and_the_chain_helps():
    page = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    accuracy = names["accuracy"]
    assert 0.75 < accuracy["per-frame maximum"] < 0.85 < accuracy["marginals"]
    assert accuracy["Viterbi"] > 0.85
