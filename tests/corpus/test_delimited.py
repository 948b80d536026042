import bz2
import csv
import gzip
import io
import lzma
import random
import subprocess
import sys
from compression import zstd

import pytest

import textkin as tk
from textkin.corpus import rows as row_reader

IDS = ["00012", "00013", "00014", "00015"]
TEXTS = [
    "My card has not arrived, can you check?",
    'The café charged me twice for "lunch"',
    "It’s locked; how do I reset my password",
    "Two lines\nin one cell of the table",
]
LABELS = ["card", "billing", "login", "card"]


def table(header=("id", "Body", "label"), **dialect):
    out = io.StringIO()
    rows = [header, *zip(IDS, TEXTS, LABELS, strict=True)]
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(row for row in rows if row)
    return out.getvalue()


UNTIDY = {
    "clean": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "crlf": table(lineterminator="\r\n"),
    "bom": table().encode("utf-8-sig"),
    "utf-16": table(delimiter="\t").encode("utf-16"),
    "windows-1252": table().encode("cp1252"),
    "title": "Tickets for March\n\n" + table(),
    "padded title": "Tickets for March,,\nExported,2024-04-01,\n,,\n" + table(),
    "sep line": "sep=;\n" + table(delimiter=";"),
    "blank rows": table().replace("\n00013", "\n\n,,\n  \n00013") + "\n,,\n",
    "spaces": table(header=(" ID ", "body ", " Label")).replace(",card\n", ", card \n"),
    "trailing separator": table(lineterminator="\r\n").replace("\r", ","),
    "no final newline": table().rstrip(),
    "fence": f"```csv\n{table()}```\n",
    "gzip": gzip.compress(table().encode()),
    "bzip2": bz2.compress(table().encode()),
    "xz": lzma.compress(table().encode()),
    "zstd": zstd.compress(table().encode()),
    "single quotes": table(quotechar="'"),
    "all in single quotes": table(quotechar="'", quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidiness_changes_nothing(save, form, both_parsers):
    corpus = tk.read(save("t.csv", UNTIDY[form]))
    assert (corpus.ids, corpus.texts, corpus.labels, corpus.skipped) == (IDS, TEXTS, LABELS, [])


@pytest.mark.parametrize("form", ["clean", "semicolons", "utf-16", "gzip", "title"])
def test_standard_input(form, monkeypatch):
    content = UNTIDY[form]
    data = content.encode() if isinstance(content, str) else content
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert tk.read("-").texts == TEXTS


@pytest.mark.parametrize("above", ["", "Survey of March\n\n"])
@pytest.mark.parametrize(
    "header", [("Ref", "What did the customer tell us?", "Queue"), ("", "Wrote", "Queue")]
)
def test_a_header_of_unknown_names_is_found(save, header, above):
    corpus = tk.read(save("t.csv", above + table(header)))
    assert (corpus.texts, corpus.labels, corpus.ids) == (TEXTS, None, ["1", "2", "3", "4"])
    assert corpus.column("queue").to_list() == LABELS


def test_no_header(save):
    corpus = tk.read(save("t.csv", table(header=None)), label="column_3")
    assert (corpus.texts, corpus.labels) == (TEXTS, LABELS)


def test_naming_a_numbered_column_denies_a_header(save):
    path = save("t.csv", "a,Hi\nb,A much longer text\nc,Another long text\n")
    assert (len(tk.read(path)), len(tk.read(path, text="column_2"))) == (2, 3)


def test_a_question_over_repeating_labels_is_a_header(save):
    path = save("t.csv", "Team,What could we do better?\n" + "a,Answer sooner\nb,Nothing at all\n" * 5)
    assert tk.read(path, label="team").labels == tk.read(path).column("team").to_list() == ["a", "b"] * 5


def test_values_that_look_like_column_names_are_no_header(save):
    rows = "1,Bug,Other,It fails on start\n2,Question,Feedback,How do I sign in to the app\n"
    assert len(tk.read(save("t.csv", "Ref,Kind,Source,Wrote\n" + rows))) == 2
    lines = "question\tHow do I sign in\nanswer\tUse the app\nquestion\tWhere is my card\n"
    assert tk.read(save("t.tsv", lines)).labels == ["question", "answer", "question"]


@pytest.mark.parametrize("name", ["t.tsv", "t.txt", "SMSSpamCollection"])
def test_label_tab_text_with_stray_quotes(save, name, both_parsers):
    texts = ['"Are you there', "yes, I am", 'a screen of 15"', '"Hi" he said "bye"', ""]
    labels = ["ham", "spam", "ham", "ham", "spam"]
    corpus = tk.read(save(name, "".join(f"{a}\t{b}\n" for a, b in zip(labels, texts, strict=True))))
    assert (corpus.texts, corpus.labels) == (texts, labels)


def test_an_unclosed_quote_swallows_nothing(save, both_parsers):
    corpus = tk.read(save("t.csv", 'id,text\n1,"never closed\n2,a 5" disk\n3,"fine, this"\n'))
    assert corpus.texts == ['"never closed', 'a 5" disk', "fine, this"]


def test_a_title_over_label_tab_text_is_reported(save):
    corpus = tk.read(
        save("t.tsv", "My messages\n\nham\tsee you at six\nspam\twin a prize\nham\tall right then\n")
    )
    assert (corpus.labels, corpus.skipped) == (["ham", "spam", "ham"], [("line 1", "it looks like a title")])


@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, I lost my card", "Thanks, that worked", "Well, no"],
        ["hello", "my card is lost", '"quoted" words'],
        ["[urgent] the site is down", "12:30 is too late", "From here on"],
        ["only one line"],
    ],
)
def test_a_document_per_line(save, lines):
    assert tk.read(save("t.txt", "\r\n\r\n".join(lines))).texts == lines


@pytest.mark.parametrize(
    "header", ["text", "Feedback", "Answer given", "March\n\ntext", "# Exported\n# By Ann\nbody"]
)
def test_one_column_with_bare_commas(save, header):
    lines = [
        "Hello, I lost my card on the bus",
        "Thanks, that worked very well",
        "No comma in this one at all",
    ]
    assert tk.read(save("t.csv", "\n".join([header, *lines, '""']))).texts == [*lines, ""]


def test_surplus_cells_rejoin_the_text_or_are_reported(save, both_parsers):
    rows = "1,the first text{0}\n2,one, two{0}\n3,the third text{0}\n"
    assert tk.read(save("t.csv", "id,text\n" + rows.format(""))).texts[1] == "one, two"
    corpus = tk.read(save("t.csv", "id,text,label\n" + rows.format(",a")))
    assert corpus.ids == ["1", "3"]
    assert [where for where, _ in corpus.skipped] == ["line 3"]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("first", ["id", ""])
def test_a_repeated_header_is_reported(save, mark, quoting, first, both_parsers):
    export = mark + table((first, "Body", "label"), quoting=quoting)
    corpus = tk.read(save("t.csv", export + export))
    assert (corpus.texts, len(corpus.skipped)) == (TEXTS * 2, 1)


def test_encoding_can_be_named(save):
    path = save("t.csv", "text\nnaïve café\n".encode("mac_roman"))
    assert tk.read(path, encoding="mac_roman").texts == ["naïve café"]
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(tk.InputError, match=encoding):
            tk.read(path, encoding=encoding)


@pytest.mark.parametrize("separator", ",;\t")
def test_random_tables_read_back_as_the_csv_module_wrote_them(save, separator, both_parsers):
    rng = random.Random(0)
    pieces = ["word", "other words", " ", ",", ";", "\t", '"', '""', "\n", "\r\n", "\\", "it's"]
    for _ in range(60):
        rows = [
            [f"r{row}", *("".join(rng.choices(pieces, k=rng.randrange(5))) for _ in "ab")] for row in range(6)
        ]
        rows[0][1] = "some text"
        out = io.StringIO()
        csv.writer(out, delimiter=separator).writerows([["id", "text", "note"], *rows])
        corpus = tk.read(save("t.csv", out.getvalue()), encoding="utf-8")
        assert corpus.columns.fill_null("").rows() == list(map(tuple, rows))


def test_the_two_parsers_agree_wherever_the_fast_one_answers():
    rng = random.Random(1)
    answered = 0
    for _ in range(3000):
        text = "a,b\n" + "".join(rng.choices(["x", " ", ",", '"', '""', '"y"', "\n", "\r\n", "\r"], k=8))
        frame = row_reader._read_well_formed(text.encode(), ",", 2)
        if frame is not None:
            answered += 1
            rows = [[*row, None][:2] for _, row in row_reader.split_rows(text, ",")]
            assert frame.rows() == list(map(tuple, rows)), text
    assert answered > 100


def test_a_small_csv_imports_nothing_heavy(save):
    heavy = "sklearn numba pandas scipy.special selectolax docx pypdfium2 xlsxwriter python_calamine".split()  # noqa: SIM905
    code = f"import sys, textkin; textkin.read(sys.argv[1]); print(*set({heavy}) & set(sys.modules))"
    run = subprocess.run(
        [sys.executable, "-c", code, save("t.csv", table())], capture_output=True, check=True
    )
    assert run.stdout.strip() == b""
