"""Which language a text is in, as far as it takes to know whether its words can be looked up in another."""

from collections import Counter

import regex

_OPENING = 1_000  # characters
_COMMON_WORDS = {
    "English": "the of and is are were to that with for what which who how when where does did it from",
    "German": "der die das und ist sind wurde von mit für nicht wie welche welcher wer wann wo ein eine im den auf zu",
    "French": "le les des du et est sont une dans pour qui quel quelle combien quand où avec au sur",
    "Spanish": "el los las del y por para qué cuál cuántos cuándo quién dónde fue está",
    "Italian": "il di che è sono della per gli quale quanti chi dove nel",
    "Portuguese": "os são não uma com qual quantos quem onde foi em dos",
    "Dutch": "het een van zijn niet voor welke hoe hoeveel wat waar wanneer werd op",
}
_LANGUAGE_OF = {word: name for name, common in _COMMON_WORDS.items() for word in common.split()}
_SCRIPTS = ("Han", "Hangul", "Cyrillic", "Arabic", "Devanagari", "Thai", "Greek", "Hebrew")
_PIECE = regex.compile("|".join([r"(?P<word>\p{Latin}+)", *(rf"(?P<{name}>\p{{{name}}}{{1,3}})" for name in _SCRIPTS)]))


def language(text: str) -> str | None:
    """By its common words, or by its script. None where it has neither, as a name or a table may."""
    pieces = _PIECE.finditer(text[:_OPENING].lower())
    votes = Counter(_LANGUAGE_OF.get(piece[0]) if piece["word"] else piece.lastgroup for piece in pieces)
    return next((name for name, _ in votes.most_common() if name), None)
