"""What a message itself says, apart from the thread that it quotes."""

import re

# Each mailer's words, in its commonest languages. What they miss stays part of the message, which is safe.
_PREFIX = r"(?:re|fwd?|aw|wg|tr|rv|enc|sv|vs|rif|odp|回复|答复|转发|回覆|轉寄|転送)[ \t]?[:：][ \t]*"
_WROTE = "wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|skrev|napisał|написал|пишет|写道"
_FORWARDED = (
    "(?:original|forwarded) message|ursprüngliche nachricht|weitergeleitete nachricht|message d'origine"
    "|message transféré|mensaje original|mensaje reenviado|mensagem original|mensagem encaminhada"
    "|messaggio originale|messaggio inoltrato|oorspronkelijk bericht|исходное сообщение|原始邮件|转发的邮件"
)
_FROM, _SUBJECT = (
    "from|von|de|da|van|от|发件人",
    "subject|betreff|objet|asunto|assunto|oggetto|onderwerp|тема|主题",
)

_PREFIXES = re.compile(rf"\s*(?:{_PREFIX})+", re.IGNORECASE)
_QUOTED_LINES = re.compile(r"^(?:[ \t]*>.*(?:\n|\Z))+", re.MULTILINE)
_QUOTE_MARKS = re.compile(r"^[ \t>]+", re.MULTILINE)
_ATTRIBUTION = re.compile(
    rf"(?:(?:on|am|le|el|em|il|op|den|在)\b[^\n]*\d[^\n]*?|(?:[^\s.!?,]+ ){{1,4}})(?:{_WROTE})\b[^\n:]*[:：]\s*",
    re.IGNORECASE,
)
_HEADER = r"[^\W\d][\w-]*(?: \w+)? ?[:：].*\n"
_EARLIER_MAIL = re.compile(
    rf"^[ \t]*(?:(?:-{{2,}} ?(?:{_FORWARDED}) ?-{{2,}}|begin forwarded message:)\s*(?P<headers>(?:{_HEADER})*)"
    rf"|(?P<bare>(?:{_FROM}) ?[:：].*\n(?:{_HEADER}){{0,4}}?(?:{_SUBJECT}) ?[:：].*\n))",
    re.IGNORECASE | re.MULTILINE,
)
_LONGEST_ATTRIBUTION = 200


def looks_like_reply(text: str) -> bool:
    """Whether a text has the marks of a reply or a forward, even with its lines run together."""
    return bool(">" in text or _PREFIXES.match(text) or _EARLIER_MAIL.search(text))
