import pytest

from dcrf_bench.errors import InputError
from dcrf_bench.settings.yaml_keys import refuse_repeated_keys


def test_a_key_may_recur_in_another_mapping_but_not_in_its_own(tmp_path):
    path = tmp_path / "study.yaml"
    text = "seeds: 1\nexperiments:\n  a: {seeds: 2}\n  b: {seeds: 3}\n"
    path.write_text(text)
    refuse_repeated_keys(path)
    path.write_text(text + "  a: {}\n")
    with pytest.raises(InputError, match=r"study\.yaml: a is set twice, in lines 3 and 5"):
        refuse_repeated_keys(path)
