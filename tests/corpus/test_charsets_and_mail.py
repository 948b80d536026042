import base64
from email.message import EmailMessage
from pathlib import Path

import pytest

import textkin as tk

POLISH = "Świeczka przyszła z pękniętą podstawką"
CHINESE = "朱镕基的訂單还没有到"


@pytest.mark.parametrize(("n_utf8", "n_windows"), [(1, 1), (3000, 1), (5, 20)])
def test_utf8_with_windows_bytes_is_refused_with_the_line(save, n_utf8, n_windows):
    data = ("text\n" + "Die Rückerstattung fehlt\n" * n_utf8).encode() + b"It doesn\x92t work\n" * n_windows
    with pytest.raises(tk.InputError, match=f"byte 92 on line {n_utf8 + 2:,}.*utf-8:replace"):
        tk.read(path := save("t.csv", data))
    texts = tk.read(path, encoding="utf-8:replace").texts
    assert (texts[0], texts[-1]) == ("Die Rückerstattung fehlt", "It doesn\ufffdt work")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("我的订单还没有到，请尽快给我退款", "gbk"),
        ("注文した商品がまだ届いていません", "cp932"),
        ("注文した商品がまだ届いていません", "euc-jp"),
        ("주문한 상품이 아직 도착하지 않았습니다", "cp949"),
        ("Её заказ ещё не пришёл, прошу вернуть деньги", "cp1251"),
    ],
)
def test_legacy_text_is_not_taken_for_damaged_utf8(save, text, encoding):
    assert tk.read(save("t.csv", f"text\n{text}\n{text}\n".encode(encoding))).texts == [text, text]


@pytest.mark.parametrize(
    ("start", "text", "encoding"),
    [
        ('<html><meta charset="iso-8859-2">', POLISH, "iso-8859-2"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=ISO-8859-2">', POLISH, "iso-8859-2"),
        ('<?xml version="1.0" encoding="iso-8859-2"?><html>', POLISH, "iso-8859-2"),
        ("HTTP/1.1 200 OK\nContent-Type: text/html; charset=iso-8859-2\n\n", POLISH, "iso-8859-2"),
        ('<!-- <meta charset="koi8-r"> --><meta charset=gb2312>', CHINESE, "gbk"),
        ('<meta charset="iso-8859-1">', "à la “carte”", "cp1252"),
        ('<meta charset="iso-8859-1">', POLISH, "utf-8"),
        ('<meta charset="iso-8859-2">', POLISH, "utf-8-sig"),
        ('<meta charset="hex">', POLISH, "utf-8"),
    ],
)
def test_a_page_is_in_the_charset_it_declares(save, start, text, encoding):
    assert tk.read(save("p.html", f"{start}<p>{text}".encode(encoding))).texts == [text]


@pytest.mark.parametrize(
    "subject", [CHINESE.encode("gbk"), b"=?gb2312?B?%s?=" % base64.b64encode(CHINESE.encode("gbk"))]
)
def test_a_mail_charset_names_its_superset(save, subject):
    mail = b"Subject: %s\nContent-Type: text/plain; charset=gb2312\n\n%s" % (subject, CHINESE.encode("gbk"))
    assert tk.read(save("m.eml", mail)).texts == [f"{CHINESE}\n\n{CHINESE}"]


def message(body, subtype="plain"):
    mail = EmailMessage()
    mail.set_content(body, subtype=subtype)
    return mail


def test_the_body_is_neither_a_stub_nor_an_attached_message(save):
    mail = message("This message requires an HTML viewer.")
    mail.add_alternative("<p>My card was charged twice</p>", subtype="html")
    mail.add_attachment(message("An old note"))
    mail.add_attachment("and after the picture", disposition="inline")
    assert tk.read(save("m.eml", bytes(mail))).texts == ["My card was charged twice\n\nand after the picture"]


def test_quotes_are_lines_that_start_with_a_mark(save):
    html = "<div>Approved</div><blockquote>My <b>refund</b><br>is late<p>Ann</p></blockquote><p>Bob</p>"
    quoting = "Approved\n\n> My refund\n> is late\n\n> Ann\n\nBob"
    assert tk.read(save("m.eml", bytes(message(html, "html")))).texts == tk.read([html]).texts == [quoting]
    assert tk.read(save("m.eml", bytes(message(quoting)))).texts == [quoting]
    (forward := message("")).add_attachment(message("An old\nnote"))
    assert tk.read(save("m.eml", bytes(forward))).texts == ["> An old\n> note"]


def test_a_form_has_what_was_filled_in():
    [text] = tk.read(Path(__file__).parent / "samples/form.pdf").texts
    assert text.endswith("\nMy card was charged twice for the March order")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1251", "Заказ не пришёл"), ("cp932", "注文が届きません"), ("cp1252", "20°C ½ ®")],
)
def test_one_row_among_many_in_ascii(save, encoding, text):
    lines = "text,label\n" + "my card was charged twice this month,a\n" * 300 + f"{text},a\n"
    assert tk.read(save("t.csv", lines.encode(encoding))).texts[-1] == text


def test_one_utf8_row_among_many_from_windows(save):
    with pytest.raises(tk.InputError, match="byte 92 on line 3"):
        tk.read(save("t.csv", "text,label\ncafé,a\n".encode() + b"I didn\x92t get it,a\n" * 30))


@pytest.mark.parametrize(
    "parts",
    [
        "My card",
        '--B\n\nMy card\n--B\nContent-Type: text/plain; name="a.log"\n\nLog\n--B--',
        '--B\n\nMy card\n--B\nContent-Disposition: inline; filename="a.log"\n\nLog\n--B--',
    ],
)
def test_the_body_of_an_odd_multipart(save, parts):
    mail = f"Subject: Hi\nContent-Type: multipart/mixed; boundary=B\n\n{parts}\n"
    assert tk.read(save("t.eml", mail)).texts == ["Hi\n\nMy card"]
