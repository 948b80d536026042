"""The default answers of `dedupe`: duplicates that are safe to delete, and near copies."""

import random
import string

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from click.testing import CliRunner

import textkin as tk
from textkin.cli import main
from textkin.search.differences import differences

TICKET = (
    "The tracking page says my parcel left the warehouse nine days ago, but it has not moved since. "
    "Can you ask the courier where it is?"
)
OTHER = "I was charged twice for the March subscription and would like the second payment back."
CHINESE = "我上周在网上订购的台灯今天送到了，包装盒被压坏，灯罩也碎了，请尽快安排换货。"
REPLY = "We found the parcel and it arrives tomorrow."
FORWARD = "---------- Forwarded message ---------\nFrom: {}@example.com\nDate: 4 Jan 2027\nSubject: Lamp\n\n"
USES = [f"{word} warehouse {word} absorption {word} Phillip" for word in ["ab", "cd", "ef", "gh", "ij", "kl"]]


def answers(texts, **settings):
    """For each text, the rows that it is a duplicate and a near copy of."""
    table = tk.dedupe(pl.DataFrame({"id": map(str, range(len(texts))), "text": texts}), **settings)
    return table.select(pl.col("duplicate_of", "near_copy_of").cast(int)).rows()


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        (TICKET, TICKET.upper().replace(" ", " \r\n ")),
        (TICKET, TICKET.lower()),
        (TICKET, TICKET.replace(",", "").replace("?", " ?")),
        (f"Hi team, {TICKET}", f"Dear Sir or Madam,\n{TICKET}\nKind regards"),
        ("Cancel order 1042", "CANCEL ORDER 1042!"),
        ("It isn't “safe”", 'It isn’t "safe"'),
        ("Café closed", "Cafe\u0301\u00a0closed"),
        ("ışık yanmıyor", "IŞIK YANMIYOR"),
        ("Die Straße ist zu", "DIE STRASSE IST ZU"),
        (":-)", " :-)"),
        (CHINESE, f"您好！{CHINESE.replace('，', ', ')}谢谢"),
        (TICKET, f"> {TICKET}"),
        (TICKET, FORWARD.format("ann") + TICKET),
        (
            f"Lamp\n\n{TICKET}",
            f"Fwd: Lamp\n\nOn Mon, 4 Jan 2027 at 10:00, Ann <a@example.com> wrote:\n> {TICKET}",
        ),
        (f"Lamp\n\n{TICKET}", f"Fwd: Lamp\n\n{FORWARD.format('ann')}{TICKET}"),
        (TICKET, f"{'_' * 32}\nFrom: Ann\nSent: Monday\nSubject: Lamp\n\n{TICKET}"),
        (TICKET, f"Begin forwarded message:\n\n> From: Ann\n> Subject: Lamp\n> \n> {TICKET}"),
        (TICKET, f"-------- Forwarded Message --------\nSubject: \tLamp\nFrom: \tAnn\n\n{TICKET}"),
        (REPLY, f"{REPLY}\n\nOn Mon, 4 Jan 2027 at 10:00, Ann <a@example.com>\nwrote:\n> {TICKET}"),
        (REPLY, f"{REPLY}\n\nAnn schrieb:\n> {TICKET}"),
        (f"{REPLY}\n> {TICKET}", f"{REPLY}\n> {TICKET}\n>> {OTHER}"),
    ],
)
def test_harmless_differences_make_a_duplicate(text, copy):
    assert answers([text, OTHER, copy]) == [(None, None), (None, None), (0, None)]
    assert tk.duplicates([copy, text]).duplicate_of.tolist() == [-1, 0]


CHANGES = [
    *[("-$50", "$50"), (".5 mg", "5 mg"), ("1/2", "1-2"), ("10⁶", "106"), ("≤5", "≥5"), ("50%", "50")],
    *[("500 ₽", "500 ₩"), ("(50)", "50"), ("1,200", "1.200"), ("1, 200", "1 200"), ("- 5", "-5"), ("٥", "٦")],
    *[
        ("5 mW", "5 MW"),
        ("10 Mb", "10 MB"),
        ("5 m", "5 M"),
        ("5 mbar", "5 Mbar"),
        ("polish", "Polish"),
        ("may", "May"),
        ("US", "us"),
        ("hunter2", "Hunter2"),
        ("C++", "C#"),
    ],
    *[
        ("🇩🇪", "🇫🇷"),
        ("👍", "👎"),
        ("Iran", "Iraq"),
        ("Phillip", "Philip"),
        ("Jan", "Feb"),
        ("twenty", "fifty"),
    ],
    *[("desk@example.com", "dusk@example.com"), ("https://t.co/aB3", "https://t.co/Ab3"), ("Maße", "Masse")],
    *[("typical", "atypical"), ("is", "isnt"), ("absorption", "adsorption"), ("now here", "nowhere")],
    *[
        ("가능합니다", "불가능합니다"),
        ("sí", "si"),
        ("ein", "kein"),
        ("sık", "sik"),
        ("买", "卖"),
        ("है", "हैं"),
        ("ใกล้", "ไกล"),
    ],
]


@pytest.mark.parametrize(("one", "other"), CHANGES)
def test_what_could_matter_makes_only_a_near_copy(one, other):
    for frame in ("Please note {} for today's list of orders", f"{TICKET} Note {{}} too. {OTHER}"):
        assert answers([*USES, frame.format(one), frame.format(other)])[-1] == (None, len(USES))


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("No, refund needed for this order", "No refund needed for this order"),
        ("Refund the order now, do not ship it today", "Refund the order now do not, ship it today"),
        ("You cancelled my order last week?", "You cancelled my order last week."),
        ("Payment received?", "Payment received"),
        ("If they ask say no. Refund is needed for this", "If they ask say no refund is needed for this"),
        ("我们的订单不要，退款给我们吧", "我们的订单不要退款给我们吧"),
        ("价格是1，000元", "价格是1。000元"),
        ("The command fails with this error:", "The command fails with this error:\n> no space is left here"),
        (f"{REPLY}\n{FORWARD}{TICKET}", f"{REPLY}\n{FORWARD}{TICKET} No, the courier has lost it."),
        (f"Hi Maria, {TICKET}", f"Hi Mario, {TICKET}"),
        (f"{TICKET} Thanks, Maria", f"{TICKET} Thanks, Mario"),
        (TICKET, f"{TICKET} I need it by the weekend."),
        ("Hello", "Thanks"),
        (":-)", ":-("),
        ("https://example.com/a", "https://example.com/b"),
        (">5 bar is unsafe in this tank", "5 bar is unsafe in this tank"),
        ("> average", "average"),
        (TICKET, f"Cancel it.\n\n> {TICKET}"),
        (TICKET, f"> {TICKET}\n\nCancel it."),
        (TICKET, f"On 5 May I cancelled, yet you wrote:\n> {TICKET}"),
        (f"Your refund was approved\n> {TICKET}", f"Your refund was rejected\n> {TICKET}"),
        (f"{REPLY}\n> {TICKET}", f"{REPLY}\n> {OTHER}"),
        ("Approved", f"Approved\n> {TICKET}"),
        (f"> {TICKET}\n{REPLY}\n> {OTHER}", f"> {TICKET}\n> {OTHER}\n{REPLY}"),
        (FORWARD.format("ann") + TICKET, FORWARD.format("bob") + TICKET),
        (TICKET, f"From: ann@example.com\nSubject: Order 5\n\n{TICKET}"),
    ],
)
def test_other_messages_are_kept(text, other):
    for docs in ([text, other], [other, text]):
        assert tk.duplicates(docs).kept.tolist() == [0, 1]


def test_no_changed_letter_digit_or_sign_makes_a_duplicate():
    rng, docs = random.Random(0), [TICKET]
    for at in range(len(TICKET)):
        character = rng.choice(string.ascii_lowercase + string.digits + "-+%$<éжل五")
        if TICKET[at].isalpha() and TICKET[at].lower() != character:
            docs += [TICKET[:at] + character + TICKET[at + 1 :], TICKET[:at] + TICKET[at + 1 :]]
    found = answers(list(dict.fromkeys(docs)))
    assert all(duplicate is None and near is not None for duplicate, near in found[1:])


@pytest.mark.parametrize(
    "docs",
    [
        ["my card has not arrived yet", "my card hasnot arrived yet"],
        ["my card has not arrived yet", "my card has arrived not yet"],
        ["배송이 아직 안 왔어요 확인 부탁드립니다", "배송이 아직 안왔어요 확인 부탁드립니다"],
    ],
)
def test_a_lost_space_or_two_swapped_words_make_a_near_copy(docs):
    assert answers(docs)[1] == (None, 0)


def test_a_typo_needs_evidence():
    misspelt = TICKET.replace("warehouse", "warehuose")
    assert answers([TICKET, misspelt])[-1] == (None, 0)
    assert answers([TICKET, *USES, misspelt])[-1] == (0, None)
    assert answers([TICKET, *USES, "Our warehuose is a word here", misspelt])[-1] == (None, 0)


def test_answers_name_kept_rows_and_empty_texts_stay():
    docs = ["", TICKET, f"Hello, {TICKET}", "", f"Hello, {TICKET} It is a gift.", TICKET.upper(), " "]
    assert answers(docs) == [(None, None)] * 2 + [(1, None), (None, None), (None, 1), (1, None), (None, None)]


def test_a_footer_makes_no_near_copy_but_every_filling_of_a_template_is_one():
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(2000)]
    footer = " ".join(words[:150])
    assert set(answers([f"{' '.join(rng.sample(words, 12))}\n\n{footer}" for _ in range(200)])) == {
        (None, None)
    }
    filled = answers([f"Order {n} for {words[n]}: {TICKET}" for n in range(200)])
    assert all(duplicate is None and near is not None for duplicate, near in filled[1:])


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Ship it to Iran today.", "ship it to Iraq today", "removed: Iran; added: Iraq"),
        ("It is -$50, not more", "It is $50 not more", "removed: -$50; added: $50"),
        ("It is not on. It is on.", "It is not on. It is not on.", "added: not"),
        (TICKET, f"Cancel it.\n> {TICKET}", "added: Cancel it"),
        ("我的台灯坏了", "我的吊灯坏了", "removed: 台; added: 吊"),
        ("It makes 5 mW", "It makes 5 MW", "removed: mW; added: MW"),
        ("one two three four", "three four one two", "the order of the words"),
        ("a b " + "x" * 100, "a b", "removed: " + "x" * 80 + "…"),
    ],
)
def test_difference(one, other, expected):
    assert differences([(one, other)], 1)[0].words == expected


SETTINGS = [{}, {"threshold": 0.8}, {"measure": "cosine"}]


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_reference_is_never_marked(settings):
    reference = pl.DataFrame({"id": ["r1", "r2", "r3"], "text": [TICKET, TICKET, OTHER]})
    near = f"{REPLY} Sorry for all the trouble that this has caused you.\n> {OTHER}"
    new = pl.DataFrame({"id": list("abcdef"), "text": [CHINESE, CHINESE, TICKET.upper(), TICKET, near, near]})
    table = tk.dedupe(new, to=reference, **settings)
    assert table["duplicate_of"].to_list() == [None, None, "r1", "r1", None, None]
    assert table["near_copy_of"].to_list() == [None] * 4 + ["r3"] * 2


@pytest.mark.parametrize("settings", SETTINGS)
def test_within_compares_rows_that_agree(settings, caplog):
    texts = [TICKET, TICKET, TICKET.upper(), TICKET, TICKET, ":-)", ":-)", ":-)", OTHER]
    frame = pl.DataFrame({"id": list("abcdefghi"), "text": texts, "shop": [1, 2, 2, None, None, 1, 2, 2, 1]})
    table = tk.dedupe(frame, within="shop", **settings)
    assert table["duplicate_of"].to_list() == [None, None, "b", None, None, None, None, "g", None]
    assert table["near_copy_of"].null_count() == 9 and "blank in shop: 2 rows" in caplog.text
    assert (
        tk.dedupe(frame[2:], to=frame[:2], within="shop", **settings)["duplicate_of"].to_list()
        == ["b"] + [None] * 6
    )
    assert tk.dedupe(frame, within="shop", drop=True, **settings).equals(frame[[0, 1, 3, 4, 5, 6, 8]])


@pytest.mark.parametrize("settings", SETTINGS)
def test_ignoring_a_word_makes_near_copies_only(settings):
    docs = [
        "lamp broken",
        "urgent lamps escalated broken".replace("lamps", "lamp") + " urgent escalated urgent",
    ]
    assert answers(docs, **settings)[1] == (None, None)
    assert answers(docs, ignore=["urgent", "escalate"], language="english", **settings)[1] == (None, 0)


def test_a_matrix_is_checked_by_cosine():
    rows = sp.csr_array(np.array([[1.0, 0], [0, 1], [3, 0.1]]))
    assert tk.dedupe(rows[[2]], to=rows[:2])["duplicate_of"].is_not_null().all()
    with pytest.raises(tk.InputError, match="both sides"):
        tk.dedupe([TICKET], to=rows)


def test_the_command_drops_duplicates_from_a_mailbox(tmp_path):
    bodies = [("Lamp", TICKET), ("Re: Lamp", f"Cancel it.\n\n> {TICKET}"), ("Fwd: Lamp", f"> {TICKET}")]
    mails = (f"From a@example.com Mon Jan  4 10:00:00 2027\nSubject: {s}\n\n{body}\n\n" for s, body in bodies)
    (tmp_path / "mail.mbox").write_text("".join(mails))
    result = CliRunner().invoke(
        main, ["dedupe", str(tmp_path / "mail.mbox"), "--drop", "-o", str(tmp_path / "o.csv")]
    )
    assert result.exit_code == 0, result.output
    assert pl.read_csv(tmp_path / "o.csv")["subject"].to_list() == ["Lamp", "Re: Lamp"]


@pytest.mark.parametrize("piece", ["> ", ">\n", ". ", "Re: ", "From: a\n", "-", " ", "a ", "\n--"])
def test_long_runs_of_one_mark(piece):
    text = f"Lamp {piece * 50_000} broken"
    assert tk.duplicates([text, f"{text}!"]).duplicate_of[0] == -1


def test_another_link_makes_a_near_copy_however_short_the_text():
    docs = ["Big news https://t.co/a1B2c3", "Big news https://t.co/Zz9Yy8", "Old joke https://t.co/a1B2c3"]
    assert answers(docs) == [(None, None), (None, 0), (None, None)]
