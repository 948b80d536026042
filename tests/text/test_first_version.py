"""Models in format 1, and the answers that the release which wrote them gave, on texts that read otherwise today."""

import json
from pathlib import Path

import numpy as np
import pytest

import textkin as tk

FIXTURES = Path(__file__).with_name("fixtures")
RECORDED = json.loads((FIXTURES / "answers.json").read_text())


def answers(model):
    if isinstance(model, tk.Vectorizer):
        return model.transform(RECORDED["texts"]) @ np.arange(len(model.vocabulary_))
    return model.predict_proba(RECORDED["texts"])


@pytest.mark.parametrize("name", RECORDED["answers"])
def test_a_model_keeps_its_rules_also_when_saved_again(name, tmp_path):
    model = tk.load(FIXTURES / f"{name}.textkin")
    tk.save(model, tmp_path / "again")
    for each in model, tk.load(tmp_path / "again"):
        np.testing.assert_allclose(answers(each), RECORDED["answers"][name], atol=1e-6)


def test_the_installed_stems_are_taken_and_kept():
    words, stems = tk.load(FIXTURES / "vectorizer.textkin").model_.rules.stems.fitted()
    assert ("students", "student") in zip(words, stems, strict=True)
