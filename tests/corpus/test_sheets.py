import pandas as pd
import pytest

import textkin as tk
from textkin.corpus.sheets import read_categories


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "name\nbilling\nlate parcel\n"),
        ("a.csv", "Category\r\nbilling\r\n\r\n late parcel \r\n"),
        ("a.txt", "billing\nlate parcel\n"),
        ("a.csv", "Our queues\n\nName;Words\nbilling;\nlate parcel;\n;\n"),
    ],
)
def test_names_as_people_type_them(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    assert [row[:2] for row in read_categories(tmp_path / name)] == [("billing", []), ("late parcel", [])]


def test_words_in_any_form():
    words = ["refund", "credit card"]
    for sheet in (
        {"billing": words},
        {"billing": "refund; credit card,"},
        pd.DataFrame({"name": ["billing"], "words": [words]}),
    ):
        assert read_categories(sheet) == [("billing", words, {})]
    assert read_categories(["billing"]) == [("billing", [], {})]
    assert read_categories(pd.DataFrame({"Cluster": [3], "name": ["a"]})) == [("a", [], {"cluster": "3"})]


def test_a_table_without_names_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("billing\nlate parcel\n")
    with pytest.raises(tk.InputError, match="'billing' could be a header or a name"):
        read_categories(tmp_path / "a.csv")
    with pytest.raises(tk.InputError, match="needs a column 'name'"):
        read_categories(pd.DataFrame({"a": ["x"], "b": ["y"]}))
