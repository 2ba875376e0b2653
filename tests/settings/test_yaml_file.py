import pytest

from dcrf_bench.errors import InputError
from dcrf_bench.settings.yaml_file import check_yaml


def test_a_key_may_recur_in_another_mapping_but_not_in_its_own(tmp_path):
    path = tmp_path / "study.yaml"
    text = "seeds: 1\nexperiments:\n  a: {seeds: 2}\n  b: {seeds: 3}\n"
    path.write_text(text)
    check_yaml(path)
    path.write_text(text + "  a: {}\n")
    with pytest.raises(InputError, match=r"study\.yaml: a is set twice, in lines 3 and 5"):
        check_yaml(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title: Müller".encode("utf-16"), "config.yaml is not in UTF-8"),
        ("title: Müller".encode("cp1252"), "config.yaml is not in UTF-8"),
        (b"model:\n\tgamma: 1", "(?s)config.yaml is not valid YAML.*line 2"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, content, message):
    (tmp_path / "config.yaml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        check_yaml(tmp_path / "config.yaml")
