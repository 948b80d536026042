"""What a message itself says, apart from its courtesies and the thread that it quotes.

The lists name what may be set aside. Whatever they miss stays part of the message, which is the safe side.
"""

import re
from typing import NamedTuple

_HELLO = (
    "hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|hallo|guten (?:tag|morgen)|bonjour"
    "|hola|buenos días|buenas tardes|olá|bom dia|ciao|buongiorno|merhaba|здравствуйте|привет|مرحبا|안녕하세요"
    "|[你您]好|大家好|こんにちは|sehr geehrte damen und herren"
)
_ANYONE = (
    "all|everyone|there|team|(?:customer )?support(?: team)?|sirs?|sir(?: or |/)madam|zusammen|à tous|a todos"
)
_THANKS = (
    "many thanks|thanks|thank you|thanks in advance|thank you in advance|thanks a lot|thank you very much"
    "|thank you so much|best regards|kind regards|warm regards|regards|best wishes|cheers|sincerely|danke"
    "|vielen dank|mit freundlichen grüßen|merci|cordialement|gracias|saludos|obrigado|obrigada|grazie"
    "|teşekkürler|спасибо|شكرا|감사합니다|谢谢"
)
_WROTE = "wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał|написал|пишет|写道"
_FORWARDED = (
    "(?:original|forwarded) message|ursprüngliche nachricht|weitergeleitete nachricht|message d'origine"
    "|message transféré|mensaje original|mensaje reenviado|mensagem original|mensagem encaminhada"
    "|messaggio originale|messaggio inoltrato|oorspronkelijk bericht|исходное сообщение|原始邮件|转发的邮件"
)
_FROM = "from|von|de|da|van|от|发件人"
_SUBJECT = "subject|betreff|objet|asunto|assunto|oggetto|onderwerp|тема|主题"
_HEADER = r"[^\W\d][\w-]{1,20}(?: \w{1,9})? ?[:：].*+\n"

_PREFIXES = re.compile(r"\s*+(?:(?:re|fwd?|aw|wg|回复|答复|转发) ?[:：]\s*+)+", re.I)
_GREETING = re.compile(rf"\s*+(?:{_HELLO})(?: +(?:{_ANYONE}))? *+[,.:!،，。！\r\n]+\s*+(?=\S)", re.I)
# Matched against the reversed end of a text, which is much quicker than searching for where it starts.
_FAREWELL = re.compile(rf"[\s.,!。！]*+(?:{_THANKS[::-1]}) *+(?=[.,!?。，！？\r\n]\s*\S)", re.I)
_MAY_QUOTE = re.compile(rf"\n[ \t]*+(?:>|--|(?i:begin forwarded|(?:{_FROM}) ?[:：]))")
_EARLIER_MAIL = re.compile(
    rf"\n[ \t]*+(?:(?:-{{2,}}+ ?(?:{_FORWARDED}) ?-{{2,}}|begin forwarded message:)\s*+"
    rf"(?:(?:> )?(?:{_FROM}|{_SUBJECT}) ?[:：].*+\n(?:(?:> )?{_HEADER}){{0,6}})?"
    rf"|(?:_{{8,}}+\s*+)?(?:{_FROM}) ?[:：].*+\n(?:{_HEADER}){{0,4}}?(?:{_SUBJECT}) ?[:：].*+\n)",
    re.I,
)
# A mailer's line has a time or an address in it, or else nothing but a name.
_ATTRIBUTION = re.compile(
    rf"(?:(?:on |am |le |el |em |il |op |den |在)(?=.*(?:\d:\d\d|\w@\w)).*(?:{_WROTE})[^:：]*"
    rf"|(?:(?-i:[^\sa-z.!?,])[^\s!?,]* ){{1,3}}(?:{_WROTE}) ?)[:：]",
    re.I,
)
_OWN_HEADERS = re.compile(rf"(?:{_FROM}) ?[:：]", re.I)
_COMPARISON = re.compile(r">[^\w>]*\d")
_OTHER_PREFIX = re.compile(r"\s*\w{2,4} ?[:：]")
_LONGEST_ATTRIBUTION = 200
_MOST_FORWARDS = 8
_SHORTEST_FORWARD = 5  # words; a lone "> average" may be a comparison


class Message(NamedTuple):
    own: str
    quote: str = ""
    source: str = ""
    """The headers, or the line, that say who wrote the quote."""


def read_message(text: str) -> Message:
    """A bare forward says what its quote says."""
    source = ""
    for _ in range(_MOST_FORWARDS):
        own, quote, attribution = _split(text) if may_quote(text) else Message(text)
        source += attribution
        subject, _, body = own.strip().partition("\n")
        is_bare = not subject or (not body and (_PREFIXES.match(subject) or _OTHER_PREFIX.match(subject)))
        if not (is_bare and quote.strip()):
            break
        if not (subject or source) and quote.isascii() and len(quote.split()) < _SHORTEST_FORWARD:
            return Message(text)
        text = f"{subject}\n{quote}"
    return Message(without_courtesies(own), quote, source)


def may_quote(text: str) -> bool:
    """A quick test that every text with a quote passes."""
    return bool(_MAY_QUOTE.search(text) or _MAY_QUOTE.match("\n" + text[:24]))


def looks_like_reply(text: str) -> bool:
    """Whether a text has the marks of a reply or a forward, even with its lines run together."""
    return bool(">" in text or _PREFIXES.match(text) or _earlier_mail(text))


def without_courtesies(text: str) -> str:
    """The text less "Re:" and the like, a greeting that names nobody, and closing thanks."""
    if (prefixes := _PREFIXES.match(text)) and prefixes.end() < len(text):
        text = text[prefixes.end() :]
    if greeting := _GREETING.match(text):
        text = text[greeting.end() :]
    if farewell := _FAREWELL.match(text[:-49:-1]):
        text = text[: -farewell.end()]
    return text


def _earlier_mail(text: str) -> re.Match[str] | None:
    """The headers that open a forwarded or answered mail. Those that open the text itself are its own.

    Positions count from a line break put before the text.
    """
    return _EARLIER_MAIL.search(f"\n{text}", int(bool(_OWN_HEADERS.match(text))))


def _is_attribution(line: str) -> bool:
    return len(line) <= _LONGEST_ATTRIBUTION and bool(_ATTRIBUTION.fullmatch(line))


def _split(text: str) -> Message:
    """Take off one level of quoting: lines that begin with ">", and all that follows a mail's headers."""
    text = text.replace("\r\n", "\n").lstrip()
    own: list[str] = []
    quoted: list[str] = []
    source, is_quoting = [], False
    earlier = _earlier_mail(text)
    for line in filter(None, map(str.strip, text[: earlier.start() if earlier else None].split("\n"))):
        if line[0] != ">" or (not is_quoting and _COMPARISON.match(line)):
            own.append(line)
            is_quoting = False
            continue
        if not is_quoting:
            if len(own) > 1 and own[-2][-1] in "<>" and _is_attribution(wrapped := " ".join(own[-2:])):
                own[-2:] = [wrapped]
            if own and _is_attribution(own[-1]):
                source.append(own.pop())
            if quoted:
                quoted.append("…")  # an answer between the lines belongs to those before it
        quoted.append(line[1:])
        is_quoting = True
    if earlier:
        source.append(earlier[0])
        quoted.append(text[earlier.end() - 1 :])
    return Message("\n".join(own), "\n".join(quoted), "\n".join(source))
