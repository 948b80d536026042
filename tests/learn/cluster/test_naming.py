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


def filler(rng, n):
    """Words that hardly any two texts share."""
    return " ".join("".join(rng.choice(list("bcdfghklmnprstvz"), 7)) for _ in range(n))


def describe(groups, **settings):
    labels = [label for label, texts in enumerate(groups) for _ in texts]
    return tk.describe_clusters([text for texts in groups for text in texts], labels, **settings)


def test_a_name_grows_until_half_of_the_documents_hold_it():
    rng, fruit = np.random.default_rng(0), ["apple", "pear", "plum", "fig", "lime", "date", "kiwi", "melon"]
    groups = [[f"{word} {filler(rng, 4)}" for word in words] for words in (fruit * 10, ["engine"] * 40)]
    name = describe(groups).names[0].split(", ")
    assert set(name) < set(fruit) and len(name) == 5


def test_a_cluster_that_no_words_describe_is_mixed():
    rng = np.random.default_rng(0)
    groups = [
        [f"{word} {filler(rng, 4)}" for word in words] for words in (["miles"] * 6 + [""] * 94, ["bag"] * 40)
    ]
    mixed, bag = describe(groups).names
    assert mixed.startswith("mixed: miles") and bag == "bag"


def test_a_name_tells_a_cluster_from_its_neighbour():
    rng = np.random.default_rng(0)
    subjects = ["card, stolen", "card, expired", "loan", "cheque", "rate", "branch"]
    names = describe([[f"{subject}, {filler(rng, 3)}" for _ in range(20)] for subject in subjects]).names
    assert [name.split(", ")[0] for name in names[:2]] == ["stolen", "expired"]


@pytest.mark.parametrize(
    "page",
    [
        "Server: Apache\nOrganization: Acme Widgets {1}\n\n{0}",
        "Home | Products | Contact\n{0}",
        "{0}\nKind regards\nAnn Lee, Acme Widgets",
        "{0}. Sent from my Acme phone.",
        "{0}\n-- \nAnn Lee {1}",
        "In article {1} Ann Lee writes:\n{0}",
        "{0} ann lee acme widgets elm street leeds yorkshire",
        "RT @acme_help: {0} ann.lee@acme.example acme.com/help https://t.co/x1",
        "Why doesn't {0}? Please, I can't get any",
    ],
)
def test_furniture_and_function_words_name_nothing(page):
    rng = np.random.default_rng(0)
    body = "{} is in the {} and we have {}".format
    printers = [
        page.format(body(filler(rng, 12), "printer", filler(rng, 12)), filler(rng, 1)) for _ in range(20)
    ]
    others = [body(filler(rng, 12), "router", filler(rng, 12)) for _ in range(20)]
    assert describe([printers, others]).names == ["printer", "router"]


def test_fields_and_repeated_sentences_stay_if_they_are_the_text():
    rng = np.random.default_rng(0)
    alerts = [f"Disk full. Host {filler(rng, 2)}" for _ in range(20)]
    forms = [f"Priority: low\nDescription: {filler(rng, 3)} toner {filler(rng, 3)}" for _ in range(20)]
    disk, toner = describe([alerts, forms]).names
    assert disk.startswith("disk full") and toner == "toner"


def test_arabic_names_have_no_clitics_and_are_spelled_as_written():
    prices = [
        "ارتفعت الأسعار في السوق",
        "لا سقف للأسعار بعد",
        "الرواتب ثابتة والأسعار تصعد",
        "لم نعد نثق بالأسعار",
    ]
    minister = ["وصل وزير الخارجية", "لا تعليق من وزير النفط", "استقال وزير بعد أزمة", "اعتذر الوزير"]
    assert describe([prices, minister]).names == ["الأسعار", "وزير"]


def test_japanese_names_are_whole_words():
    payment = [
        "支払いができません",
        "昨夜の支払いを取り消したい",
        "支払いは来月になりますか",
        "カードで支払いをしました",
    ]
    password = ["パスワードを忘れました", "新しいパスワードが届きません", "パスワードの変更はできますか"]
    assert describe([payment, password]).key_phrases == [["支払い"], ["パスワード"]]


@pytest.mark.parametrize("word", ["引き落とし", "問い合わせ", "在庫管理", "クレジットカード"])
def test_japanese_words_keep_their_ends(word):
    texts = [f"{word}ができません", f"私の{word}を見たい", f"{word}はどこですか"]
    assert describe([texts, ["私の荷物を探す"]]).key_phrases[0] == [word]


def test_chinese_names_are_no_pieces_of_words():
    abroad = ["俄罗斯的冬天", "总统访问俄罗斯了", "在俄罗斯留学", "油价拖累俄罗斯的经济"]
    funds = ["我们的基金大涨", "新基金发行了", "我们买基金"]
    assert describe([abroad, funds]).key_phrases == [["俄罗斯"], ["基金"]]


def test_hyphens_stay():
    assert describe([["The wi-fi is slow", "No Wi-Fi upstairs"], ["toner"]]).names[0].startswith("wi-fi")


def test_a_typical_document_says_something():
    texts = [
        "@united the bag",
        "@united my bag never reached Denver and nobody answers",
        "@united my bag never reached Denver and nobody answers!!",
        "@united lost bag, third day, still wearing the same shirt",
        "@united agent sent the bag to Boston by mistake",
        "@united is it",
    ]
    typical = describe([texts], scores=np.array([0.9, 0.8, 0.7, 0.6, 0.5, 1.0])).typical[0]
    assert set(typical[:2]) < {1, 3, 4} and typical[-1] == 5 and 2 not in typical
