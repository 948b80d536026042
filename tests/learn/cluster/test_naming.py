import numpy as np
import pytest
from texts import LABELS, TEXTS, TOPICS

import textkin as tk


def test_names_come_from_their_own_topic():
    topics, labels = np.unique(LABELS, return_inverse=True)
    names, phrases = tk.describe_clusters(TEXTS, labels)
    for topic, name, best in zip(topics, names, phrases, strict=True):
        assert name == ", ".join(best[:3])
        assert set(name.replace(",", "").split()) <= set(TOPICS[topic].split())


def test_phrases_are_whole_words_as_written():
    texts = [
        "The Bank of England has cut its forecasts, and they are at http://news.example/rates",
        "Forecasts from the Bank of England were gloomy in 2020: http://news.example/rates",
        "It is a forecast by the Bank of England that we should trust in 2020",
        "The batteries of my phone are dying",
        "These batteries were leaking",
    ]
    bank, battery = tk.describe_clusters(texts, [0, 0, 0, 1, 1]).key_phrases
    assert bank[:2] == ["bank of england", "forecasts"]
    assert not {"forecast", "bank", "2020", "the", "http", "example"} & set(bank)
    assert battery[0] == "batteries"


def test_chinese_names_are_words():
    texts = ["今日基金大涨", "新基金发行", "买基金要小心", "世界杯开幕", "巴西赢得世界杯", "看世界杯直播"]
    assert [best[0] for best in tk.describe_clusters(texts, [0, 0, 0, 1, 1, 1]).key_phrases] == [
        "基金",
        "世界杯",
    ]


def test_names_differ_and_are_never_blank():
    names, _ = tk.describe_clusters(["cat", "cat", "42", "noise", "dog"], [0, 1, 2, -1, 4])
    assert names == ["cat", "cat (1)", "cluster 2", "", "dog"]


def test_a_long_document_gives_no_half_word():
    assert tk.describe_clusters(["elephant " * 100_000], [0]).key_phrases[0] == ["elephant"]


def test_a_matrix_is_described_by_columns():
    assert tk.describe_clusters([[5, 1, 0], [4, 1, 0], [0, 1, 3]], [0, 0, 1]).names == ["x0, x1", "x2, x1"]


def test_nothing_to_name():
    assert tuple(tk.describe_clusters(["a", "b"], [-1, -1])) == ([], [])
    assert tuple(tk.describe_clusters(["", ""], [0, 0])) == (["cluster 0"], [[]])


@pytest.mark.parametrize("labels", [[0], [0.5, 1], [-2, 0], [0, 10**12]])
def test_bad_labels(labels):
    with pytest.raises(tk.InputError, match="labels must"):
        tk.describe_clusters(["cat", "dog"], labels)
