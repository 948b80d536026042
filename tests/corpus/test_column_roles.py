import pytest

import textkin as tk


@pytest.mark.parametrize("name", ["Nr.", "Numéro", "Номер", "Ticket number", "#"])
def test_a_column_of_distinct_numbers_by_another_name_is_the_id(name, tmp_path):
    (tmp_path / "a.csv").write_text(f"{name},text\n007,the printer jams\n009,no signal\n", "utf-8")
    assert tk.read(tmp_path / "a.csv").ids == ["007", "009"]


def test_the_label_cannot_be_part_of_the_text(tmp_path):
    (tmp_path / "a.csv").write_text("body,queue\nthe printer jams,print\n")
    with pytest.raises(tk.InputError, match="both text and label"):
        tk.read(tmp_path / "a.csv", text=["body", "queue"], label="Queue")


def test_a_model_is_not_read_as_documents(tmp_path):
    tk.save(tk.Vectorizer().fit(["one text"]), tmp_path / "a.textkin")
    with pytest.raises(tk.InputError, match="it is a textkin model"):
        tk.read(tmp_path / "a.textkin")
