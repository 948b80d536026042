import gzip
import io
import json
import mailbox
import os
import pickle
import random
import shutil
import tarfile
import zipfile
from collections import Counter
from email.message import EmailMessage
from pathlib import Path

import docx
import polars as pl
import pytest

import textkin as tk
from textkin.corpus import FORMATS, limits, write_table


def spans(text):
    return [(text[start:stop], weight) for start, stop, weight in text.runs]


def pdf(words):
    stream = f"BT /F1 12 Tf 20 100 Td ({words}) Tj ET" if words else ""
    return f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 200]/Contents 4 0 R
/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length {len(stream)}>> stream
{stream}
endstream endobj
trailer <</Root 1 0 R>>
%%EOF""".encode()


def word_file():
    document = docx.Document()
    document.add_heading("Lost cards")
    paragraph = document.add_paragraph("Call us ")
    paragraph.add_run("at on").bold = True
    paragraph.add_run("ce").bold = True
    document.add_table(1, 2).cell(0, 1).text = "In a table"
    document.save(out := io.BytesIO())
    return out.getvalue()


def message(subject, body, **options):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Zoë <z@example.org>", subject
    mail.set_content(body, **options)
    return mail


PAGE = """<html><head><title>Card  help</title><meta name="Keywords" content="cards, fees">
<style>p {color: red}</style><script>var hidden = 1</script></head>
<body><h1>Lost <i>cards</i></h1><p>Un<b>believ</b>able &amp; <a href="/x">true</a><br>next line<!-- no -->
<p><img alt="a photo"><font color=red>Warning</font> plain<table><tr><td>one<td>two</table></body></html>"""


def test_html_keeps_blocks_and_significance(save):
    [text] = tk.read(save("p.html", PAGE)).texts
    assert text == (
        "Card help\n\ncards, fees\n\nLost cards\n\nUnbelievable & true\nnext line\n\n"
        "a photo Warning plain\n\none\n\ntwo"
    )
    high, medium = ["Card help", "cards, fees", "Lost cards"], ["believ", "true", "a photo Warning"]
    assert spans(text) == [(words, 2) for words in high] + [(words, 1.5) for words in medium]
    copy = pickle.loads(pickle.dumps(text))
    assert (copy, copy.runs) == (text, text.runs)


def test_joined_columns_keep_significance(save):
    [text] = tk.read(save("p.md", "# Head\n\nSome *stress*"), text=["id", "text"]).texts
    assert (text, spans(text)) == ("p.md\n\nHead\n\nSome stress", [("Head", 2), ("stress", 1.5)])


def test_word(save):
    [text] = tk.read(save("w.docx", word_file())).texts
    assert text == "Lost cards\n\nCall us at once\n\nIn a table"
    assert spans(text) == [("Lost cards", 2), ("at once", 1.5)]


def test_mailbox(tmp_path):
    with_file = message("Café", "From here on\nall is well")
    with_file.add_alternative("<p>From here on<br>all is well</p>", subtype="html")
    with_file.add_attachment("attached words", filename="a.txt")
    others = (
        message("Page", "<p>Привет</p>", subtype="html", charset="koi8-r", cte="base64"),
        message("Odd", "é"),
    )
    others[1].set_param("charset", "unknown-8bit")
    box = mailbox.mbox(tmp_path / "Inbox")
    for mail in (with_file, *others):
        box.add(mail)
    box.close()
    corpus = tk.read(tmp_path / "Inbox", label="from")
    assert corpus.texts == ["Café\n\nFrom here on\nall is well", "Page\n\nПривет", "Odd\n\né"]
    assert (corpus.ids[0], corpus.labels[0]) == ("Inbox#1", "Zoë <z@example.org>")


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_a_folder_of_mixed_files(save, tmp_path, packing, caplog):
    files = {
        "a/1.txt": ("It’s a café\r\nin town".encode("cp1252"), "It’s a café\nin town"),
        "a/deeper/2.pdf": (pdf("Words of a PDF"), "Words of a PDF"),
        "a/empty.txt": ("", ""),
        "b/3.eml": (bytes(message("Hello", "A mail")), "Hello\n\nA mail"),
        "b/4.txt.gz": (gzip.compress(b"Packed"), "Packed"),
        "b/page.pl": ("Server: Old\nMessage-ID: <1>\nContent-type: text/html\n\n<p>Served\0</p>", "Served"),
        "b/é.txt": ("Date: today\nNote: no header", "Date: today\nNote: no header"),
    }
    unreadable = {
        "a/broken.docx": "nonsense",
        "a/scan.pdf": pdf(""),
        "b/t.csv": "a,b",
        "b/x.bin": bytes(range(99)),
    }
    for name, content in ({name: file[0] for name, file in files.items()} | unreadable).items():
        save(f"in/top/{name}", content)
    save("in/top/a/.DS_Store", bytes(9))
    source = shutil.make_archive(tmp_path / "all", packing, tmp_path / "in") if packing else tmp_path / "in"

    corpus = tk.read(source)
    assert corpus.ids == [f"top/{name}" for name in files]
    assert corpus.texts == [text for _, text in files.values()]
    assert corpus.labels == list("aaabbbb")
    assert [where for where, _ in corpus.skipped] == [f"top/{name}" for name in unreadable]
    assert "scan.pdf: it is a PDF with no text, probably scanned" in caplog.text


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["1", "2"], None),
        (["docs/1", "docs/2"], None),
        (["README", "docs/a/1", "docs/b/1"], [None, "a", "b"]),
        (["1", "spam/2"], [None, "spam"]),
        (["test/a/1", "train/a/1", "train/b/1"], ["a", "a", "b"]),
        (["test/1", "train/1"], None),
        (["dev/1", "test/1"], None),
    ],
)
def test_which_folders_are_labels(save, tmp_path, names, labels):
    for name in names:
        save(name, "some words")
    assert tk.read(tmp_path).labels == labels


def test_tables_in_a_folder_or_an_archive_are_stacked(save, tmp_path):
    save("in/1.csv", "id,Text\n1,first\n")
    save("in/2.json", '{"id": 2, "text": "second"}')
    save("in/README.md", "About")
    for source in (tmp_path / "in", shutil.make_archive(tmp_path / "all", "zip", tmp_path / "in")):
        corpus = tk.read(source)
        assert corpus.columns.rows() == [("1", "first", "1.csv"), ("2", "second", "2.json")]


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
def test_loops_pipes_and_broken_links_are_reported(save, tmp_path):
    save("a/1.txt", "words")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "a/broken").symlink_to("absent")
    os.mkfifo(tmp_path / "a/pipe")
    corpus = tk.read(tmp_path)
    assert (len(corpus), len(corpus.skipped)) == (1, 3)


def test_a_tar_file_cut_between_entries_is_refused(save, tmp_path):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name in "12":
            archive.add(save(name, "words"), name)
    with pytest.raises(tk.InputError, match="cut short"):
        tk.read(save("t.tar", out.getvalue()[:1024]))


def zipped(name, data):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return out.getvalue()


PAST_LIMITS = {
    "t.csv.gz": (gzip.compress(b"a" * 2_000_000), "unpacks to more"),
    "t.zip": (zipped("a.txt", b"a" * 2_000_000), "unpacks to more"),
    "nested.zip": (zipped("a.txt.gz", gzip.compress(b"a" * 2_000_000)), "unpacks to more"),
    "t.xlsx": (zipped("xl/workbook.xml", b"a" * 2_000_000), "unpacks to more"),
    "t.csv": ("id,text\n7," + "word " * 300, "document '7' has 1,500 characters"),
    "t.md": ("word " * 300, "over the limit of 1,000"),
    "t.json": ("[" * 100_000, "nested more than 100"),
    "t.jsonl": ('{"a":' * 101 + "1" + "}" * 101, "nested more than 100"),
    "wide.json": (json.dumps([{f"key{n}": 1} for n in range(17_000)]), "17,000 columns"),
    "deep.html": ("<div>" * 30_000, "nested more than 20,000"),
    "styles.html": ("".join(f"<p><b id={n}>x" for n in range(2000)), "styles unclosed"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_limits(save, monkeypatch, name):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 1_000_000)
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 1000)
    content, cause = PAST_LIMITS[name]
    with pytest.raises(tk.InputError, match=cause):
        tk.read(save(name, content))


def test_damaged_files_give_a_sound_corpus_or_one_line(save, tmp_path):
    frame = pl.DataFrame({"id": ["1", "2"], "text": ['a "b", c', "d\ne"], "labels": [["x"], ["y", "z"]]})
    samples = {}
    for name in ("t.csv", "t.tsv", "t.jsonl", "t.xlsx"):
        write_table(frame, tmp_path / name)
        samples[name] = (tmp_path / name).read_bytes()
    samples |= {
        "t.json": json.dumps({"data": frame.to_dicts(), "more": {"a": [1.5, None]}}).encode(),
        "t.svm": b"1,2 0:1 3:2.5\n2 qid:1 1:1 # note\n",
        "t.mat": b"2 3 3\n1 1 3 2\n2 1\n",
        "t.txt": b"a\tone two\nb\tthree, four\n",
        "t.html": PAGE.encode(),
        "t.mbox": b"From a\n" + bytes(message("Café", "é")),
        "t.pdf": pdf("words"),
        "t.zip": zipped("a/b.txt", b"words"),
        "t.md": b"---\ntitle: A\n---\n# Head\n\n*some* [words](x)\n\n| a | b |\n|---|---|\n| c | d |\n",
        "t.eml": bytes(message("Café", "é")),
        "saved": b"HTTP/1.1 200 OK\nContent-Type: text/html\n\n<p>some <b>words</b>",
        "t.csv.gz": gzip.compress(samples["t.csv"], mtime=0),
        "t.tar": tarfile.TarInfo("a/b.txt").tobuf() + bytes(1024),
        "title.csv": b"sep=;\nMarch\n\nNr.;Body;Queue\n1;one two;a\n2;three four;b\n",
        "indented.json": "\n".join(json.dumps(row, indent=1) for row in frame.to_dicts()).encode(),
        "grid.jsonl": b'["id", "text"]\n[1, "one two"]\n[2, null]\n',
        "dense.mat": b"2 2\n1 0.5\n0 2\n",
    }
    rng = random.Random(0)
    for name, sample in samples.items():
        for _ in range(int(os.environ.get("FUZZ_ROUNDS", 40))):
            data = bytearray(sample)
            for _ in range(rng.randint(1, 4)):
                at = rng.randrange(len(data) + 1)
                data[at : at + rng.choice([0, 1, 1, 8])] = rng.choices(
                    b'",;\t\r\n :[]{}<>-09a\xe9', k=rng.randrange(3)
                )
            try:
                corpus = tk.read(save(name, data))
            except tk.InputError as error:
                assert "\n" not in str(error)
            else:
                n_docs = len(corpus.texts) if corpus.texts else corpus.matrix.shape[0]
                assert len(set(corpus.ids)) == n_docs == corpus.columns.height


def test_webkb_pages(shared_data, tmp_path):
    with (
        tarfile.open(shared_data / "webkb-html.tar.gz") as whole,
        tarfile.open(tmp_path / "t.tar", "w") as part,
    ):
        members = [member for member in whole if member.isfile()][::20]
        for member in members:
            part.addfile(member, whole.extractfile(member))
    corpus = tk.read(tmp_path / "t.tar")
    assert Counter(corpus.labels) == Counter(member.name.split("/")[1] for member in members)
    assert len(set(corpus.labels)) == 7
    assert not any(text.startswith(("Date:", "Server:", "MIME-Version:")) for text in corpus.texts)


def test_the_manual_states_every_limit_and_format():
    manual = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
    for name, limit in vars(limits).items():
        if name.isupper():
            assert f" {limit:,} " in manual or f" {limit // 10**6:,} MB" in manual, name
    assert all(f"`{name}`" in manual for name in FORMATS)
