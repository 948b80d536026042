"""`match`: its parts against literal oracles, and the whole on tables whose answers are known."""

import itertools
import random
import string

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import textkin as tk
from textkin.cli import main
from textkin.search.match.alignment import align, new_scratch
from textkin.search.match.columns import Column, closeness, plain
from textkin.search.match.confidence import _compete, accepted
from textkin.search.match.logistic import fit_logistic

COMPANIES = [
    "International Business Machines Corporation", "Microsoft Corporation", "JPMorgan Chase & Co.",
    "Bank of America Corporation", "General Electric Company", "General Motors Company", "Nestlé S.A.",
    "Siemens AG", "Starbucks Corporation", "AT&T Inc.", "Pfizer Inc.", "Walmart Inc.", "FBI", "Ikea",
]  # fmt: skip


def answers(data, to, **options):
    return [id and int(id) - 1 for id in tk.match(data, to, **options)["other_id"]]


def measures(first, second):
    column, found = Column(plain(pl.Series([first, second])), None, 1), np.empty((1, 4))
    align(column.words, np.array([0]), np.array([1]), new_scratch(), found, np.empty(0))
    return found[0]


def invented(n_asked, share, seed=0, letters=string.ascii_lowercase):
    """Names of two words out of a few hundred, so that many are alike. Those asked have a typo."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(letters, k=rng.randint(3, 7))) for _ in range(250)]
    names = list(dict.fromkeys(" ".join(sorted(rng.sample(words, 2))) for _ in range(3 * n_asked)))

    def mistype(name):
        at = rng.randrange(len(name))
        return name[:at] + rng.choice(letters) + name[at + 1 :]

    truth = [row if rng.random() < share else None for row in range(n_asked)]
    asked = [mistype(names[~row if known is None else row]) for row, known in enumerate(truth)]
    return asked, names[:n_asked], truth


def edit_distance(a, b):
    table = {(i, j): i + j for i in range(len(a) + 1) for j in range(len(b) + 1)}
    for i, j in itertools.product(range(1, len(a) + 1), range(1, len(b) + 1)):
        ways = [table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + (a[i - 1] != b[j - 1])]
        if i > 1 and j > 1 and a[i - 2 : i] == b[j - 2 : j][::-1]:
            ways.append(table[i - 2, j - 2] + 1)
        table[i, j] = min(ways)
    return table[len(a), len(b)]


def test_a_words_level_follows_its_edit_distance():
    rng = random.Random(0)
    for _ in range(150):
        a, b = ("abc" + "".join(rng.choices("abc", k=5)) for _ in range(2))
        level = 1 if a == b else max(1 - 4 * (edit_distance(a, b) / 8) ** 2, 0) * (1 - 0.5 / 8)
        assert measures(a, b)[:2] == pytest.approx([level, level])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("JP Morgan", "JPMorgan", [1, 1, 0, 0]),
        ("KX-TG 1032", "kxtg10-32", [1, 1, 0, 0]),
        ("Dé Smet, Zoë", "zoe de smet", [1, 1, 0, 1 / 3]),
        ("FBI", "Federal Bureau of Investigation", [0.85, 0.85, 0, 0]),
        ("1999", "2001", [0, 0, 1, 0]),
        ("apple", "orchid", [0, 0, 0, 0]),
    ],
)
def test_alignment(first, second, expected):
    assert measures(first, second) == pytest.approx(expected)
    assert measures(second, first)[[1, 0, 2, 3]] == pytest.approx(expected)


def test_similarities_are_their_parts():
    texts = invented(30, 1)[1] + ["", "x" * 90, "y " * 90]
    column = Column(plain(pl.Series(texts)), None, 1)
    left, right = (np.ascontiguousarray(side) for side in np.indices((33, 33)).reshape(2, -1))
    parts = np.empty((len(left), 4))
    align(column.words, left, right, new_scratch(), parts, np.empty(0))
    expected = 0.21 * (column.grams @ column.grams.T).toarray().ravel() + parts @ [0.54, 0.19, -0.12, 0.06]
    expected[(left == 30) | (right == 30)] = np.nan
    np.testing.assert_allclose(column.similarities(left, right), expected, atol=1e-12)
    assert expected[(left == right) & (left != 30)] == pytest.approx(1)


def test_closeness_ranks_relative_differences():
    cells, left, right = pl.Series(["$100", "100.0", "110", "5", ""]), np.zeros(4, int), np.arange(1, 5)
    np.testing.assert_allclose(closeness(cells, left, right), [1, 2 / 3, 1 / 3, np.nan])
    assert closeness(pl.Series(["1", "a", "b", "c", "d"]), left, right) is None


def test_logistic_regression_agrees_with_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 3))
    is_positive = features @ [2, -1, 0] + rng.logistic(size=300) > 0
    found = fit_logistic(
        features, 1.0 * is_positive, 1.0 * ~is_positive, np.zeros(3), np.ones(3), np.ones(3), 30
    )
    expected = LogisticRegression(fit_intercept=False, tol=1e-9).fit(features, is_positive).coef_[0]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_competition_on_a_chain_gives_the_exact_marginals():
    candidates, odds = np.array([[0, 1], [1, 2], [2, 3]]), np.random.default_rng(0).uniform(0.5, 9, (3, 2))
    expected = np.zeros((3, 3))
    for choice in itertools.product(range(3), repeat=3):  # 2 is no match
        taken = [(row, place) for row, place in enumerate(choice) if place < 2]
        if len({candidates[one] for one in taken}) == len(taken):
            expected[range(3), choice] += np.prod([odds[one] for one in taken])
    np.testing.assert_allclose(
        _compete(candidates, odds, np.zeros((3, 2)))[0], expected[:, :2] / expected[:, 2:]
    )


def test_names_as_people_type_them():
    typed = {
        "Mircosoft": 1, "Microsoft Corp": 1, "IBM": 0, "Intl Business Machines": 0, "JP Morgan": 2,
        "America, Bank of": 3, "Gen. Electric": 4, "Genral Motors": 5, "NESTLE": 6, "Seimens": 7, "ATT": 9,
        "Starbuks Corporation": 8, "Phizer Inc": 10, "Wal-Mart": 11, "Federal Bureau of Investigation": 12,
        "Mikrosoftcorporation": 1, "Ieka": 13, "Acme Corporation": None, "Zeta Inc": None, "": None, "?!": None,
    }  # fmt: skip
    assert dict(zip(typed, answers(list(typed), COMPANIES), strict=True)) == typed


@pytest.mark.parametrize(
    ("asked", "names"),
    [
        ("Петров Алексеи", ["Иванов Сергей", "Алексей Петров", "Петрова Анна"]),
        ("北京大学附属医院", ["上海交通大学", "北京大学附属第一医院", "北京银行"]),
        ("مُحَمَّد الخطيب", ["خالد منصور", "محمد الخطيب", "محمود الحداد"]),
        ("ΑΘΗΝΑΙΚΗ ΖΥΘΟΠΟΙΙΑ", ["Εθνική Τράπεζα", "Αθηναϊκή Ζυθοποιία ΑΕ", "Ελληνικά Πετρέλαια"]),
    ],
)
def test_other_scripts(asked, names):
    assert answers([asked], names) == [1]


@pytest.mark.parametrize("share", [0.9, 0.5, 0.15])
def test_confidence_is_calibrated_and_precision_delivered(share):
    asked, names, truth = invented(1500, share)
    table = tk.match(asked, names, precision=0.95)
    right = np.array(
        [row is not None and id == str(row + 1) for id, row in zip(table["best_guess"], truth, strict=True)]
    )
    confidence, given = table["confidence"].to_numpy(), table["other_id"].is_not_null().to_numpy()
    gaps = [abs((confidence - right)[rows].sum()) for rows in np.array_split(confidence.argsort(), 10)]
    assert sum(gaps) / len(right) < 0.06
    assert right[given].mean() > 0.93
    assert given.sum() > 0.25 * right.sum()


def test_precision_takes_the_most_rows_that_keep_to_it_and_no_hopeless_one():
    confidence = np.array([0.8, 1, 0.75, 0.92, 0.1])
    assert accepted(confidence, 0.9).tolist() == [True, True, False, True, False]
    assert accepted(np.r_[np.ones(99), 0.1], 0.9).sum() == 99
    assert not accepted(np.zeros(3), 0).any()


def test_a_table_matches_itself_even_among_near_misses():
    streets = ["Alder", "Birch", "Cedar"]
    rows = [
        f"{n} {street} Street, Springfield, Flat {flat}"
        for street in streets
        for n in range(200)
        for flat in "AB"
    ]
    assert answers(rows, rows) == list(range(len(rows)))


def test_a_lone_exact_match_is_found():
    _, names, _ = invented(2000, 0)
    strangers = invented(2000, 0, seed=1)[1]
    found = answers([names[7], *strangers], names)
    assert found[0] == 7
    assert sum(row is not None for row in found) < 5


def test_two_equally_good_candidates_give_no_answer():
    table = tk.match(["Bramblewick"], ["Bramblewick north", "Bramblewick south", "Upland Timber"])
    assert table.select("other_id", "best_guess").row(0) == (None, "1")


def test_repeats_change_nothing():
    asked, names, _ = invented(200, 0.6)
    once, twice = tk.match(asked, names), tk.match(asked * 2, names + [name.upper() + "." for name in names])
    assert_frame_equal(twice[200:].drop("id"), once.drop("id"))


def test_one_to_one():
    asked = ["Microsft Corp", "Microsoft Corporation", "Microsoft Corporation", "Siemens"]
    assert answers(asked, COMPANIES) == [1, 1, 1, 7]
    assert answers(asked, COMPANIES, one_to_one=True) == [None, 1, None, 7]
    assert answers(asked, [*COMPANIES, COMPANIES[1]], one_to_one=True) == [None, 1, len(COMPANIES), 7]


def test_within():
    to = {
        "name": ["Orrery Software", "Orrery Software", "Upland Timber", "IBM"],
        "land": ["uk", "de", "uk", None],
    }
    data = {
        "name": ["Orerry Software", "Upland Timber", "Upland Timber", "IBM"],
        "land": ["de", "uk", "fr", None],
    }
    assert answers(pl.DataFrame(data), pl.DataFrame(to), within="land") == [1, 2, None, None]


def products():
    """Each name comes in two years. The notes are long and say nothing."""
    rng, filler = random.Random(0), invented(100, 1)[1]
    names = [
        " ".join("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(3)) for _ in range(100)
    ]
    asked = [name[:3] + name[4:] for name in names]

    def table(titles):
        notes = [" ".join(rng.choices(filler, k=15)) for _ in range(200)]
        return pl.DataFrame({"name": titles * 2, "year": [2019] * 100 + [2021] * 100, "notes": notes})

    return table(asked), table(names)


def test_columns_count_by_their_worth(caplog):
    with caplog.at_level("INFO", "textkin"):
        found = answers(*products())
    assert np.mean([row == own for own, row in enumerate(found)]) > 0.9
    assert "notes 0%" in caplog.text


def test_a_shared_year_and_place_make_no_match():
    rng = random.Random(0)
    places = ["Conference on Very Large Things", "Journal of Small Things", "Symposium on Other Matters"]
    data, to = (
        pl.DataFrame(
            {
                "title": invented(40, 0, seed)[1],
                "venue": rng.choices(places, k=40),
                "year": rng.choices(range(2000, 2009), k=40),
            }
        )
        for seed in (1, 2)
    )
    assert answers(data, to) == [None] * 40


def test_which_columns_are_compared():
    people = pl.DataFrame({"first": ["Zoë", "Imre"], "last": ["Smet", "Bartos"], "town": ["Gent", "Pécs"]})
    full = pl.DataFrame({"person": ["Bartos, Imre", "Smet, Zoe"], "city": ["Pecs", "Gent"]})
    assert answers(people, full, text=["first", "last"], to_text="person") == [1, 0]
    assert answers(people, full, text=["last", "town"], to_text=["person", "city"]) == [1, 0]
    vendors = pl.DataFrame({"vendor": ["Siemens", "Walmart"], "land": ["x", "x"]})
    assert answers(vendors, pl.DataFrame({"company": COMPANIES, "land": "x"})) == [7, 11]


def test_a_phone_number_is_evidence_though_it_serves_as_the_id():
    to = pl.DataFrame({"name": ["Orrery Software"] * 2, "phone number": ["555-0101", "555-0177"]})
    assert tk.match(to.reverse(), to)["other_id"].to_list() == ["555-0177", "555-0101"]


def test_the_same_bytes_for_any_thread_count():
    asked, names, _ = invented(3000, 0.7)
    for tables in (asked, names), products():
        assert_frame_equal(tk.match(*tables, jobs=1), tk.match(*tables, jobs=3), check_exact=True)


def test_any_cells_give_a_row_each():
    rng = random.Random(0)
    cells = [
        None,
        "",
        " ",
        "+",
        "#",
        "_",
        "\u200d",
        "\u0301",
        "\u093e",
        "a",
        "ab",
        "a b",
        "0",
        "nan",
        "inf",
        "😀",
        "東",
        "\0",
        "é" * 999,
    ]
    for _ in range(120):
        width = rng.randint(1, 3)
        data, to = (
            pl.DataFrame(
                {
                    name: [rng.choice(cells[3:]), *rng.choices(cells, k=size)]
                    for name in ("text", "block", "index")[:width]
                }
            )
            for size in rng.choices(range(4), k=2)
        )
        within = "block" if width > 1 and rng.random() < 0.5 else ()
        table = tk.match(data, to, within=within, one_to_one=rng.random() < 0.5)
        assert table.height == data.height
        assert table["confidence"].is_between(0, 1).all()


def test_bad_requests():
    with pytest.raises(tk.InputError, match="precision= must be"):
        tk.match(["a"], ["a"], precision=95)
    with pytest.raises(tk.InputError, match="not vectors"):
        tk.match(pl.DataFrame({"v": [[1.0, 2.0]]}), pl.DataFrame({"v": [[1.0, 2.0]]}), text="v")
    assert "--to" in CliRunner().invoke(main, ["match", "a.csv"]).stderr


def test_kept_columns_show_the_best_guess_even_without_an_answer():
    table = tk.match(
        pl.DataFrame({"vendor": ["Zeta Inc"]}), pl.DataFrame({"company": COMPANIES}), keep_columns=True
    )
    assert table.columns == ["id", "other_id", "confidence", "best_guess", "vendor", "other_company"]
    assert table["other_id"][0] is None
    assert table["other_company"][0] == COMPANIES[int(table["best_guess"][0]) - 1]


@pytest.mark.parametrize(("name", "least"), [("abt-buy", 0.95), ("amazon-google", 0.68), ("dblp-acm", 0.98)])
def test_f1_on_public_tables(shared_data, name, least):
    data, to, truth = (shared_data / "match" / name / f"{part}.parquet" for part in ("data", "to", "truth"))
    found, truth = tk.match(data, to, one_to_one=True).drop_nulls("other_id"), pl.read_parquet(truth)
    assert 2 * len(found.join(truth, ["id", "other_id"])) / (len(found) + len(truth)) > least


def test_an_index_stands_for_its_table(tmp_path):
    asked, names, _ = invented(100, 0.7)
    data, to = (
        pl.DataFrame({"name": asked}),
        pl.DataFrame({"id": [f"n{row}" for row in range(100)], "name": names}),
    )
    tk.Index(tmp_path / "names.index").add(to)
    assert_frame_equal(tk.match(data, tmp_path / "names.index"), tk.match(data, to))


def test_a_list_with_a_header(tmp_path):
    (tmp_path / "a.csv").write_text("vendor\nSeimens\nWal-Mart\nAcme Corporation\n")
    (tmp_path / "b.csv").write_text("\n".join(["company", *COMPANIES]), "utf-8")
    assert answers(tmp_path / "a.csv", tmp_path / "b.csv") == [7, 11, None]
