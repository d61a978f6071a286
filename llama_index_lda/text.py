"""The one path from text to words, for fitting, adding and asking."""

import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import regex
import Stemmer

Tokenizer = Callable[[str], Iterable[str]]

# Scripts that put no space between words, or, like Korean, glue particles to them.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTERS = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}][[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]*+"
_TOKEN = regex.compile(rf"({_UNSPACED}+)|({_LETTERS}(?:(?:\.|_+){_LETTERS})*+(?:\+\+|#)?)", regex.V1)
_IDENTIFIER_JOINT = regex.compile(r"[._+#]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
_CONTRACTION = regex.compile(r"\b[a-z]{2,6}n['’]t\b|(?<=\w)['’](?:s|d|m|ll|re|ve)\b", regex.IGNORECASE)
_INVISIBLE = regex.compile(r"[\p{Cf}--\u200b]", regex.V1)
_HAN = regex.compile(r"\p{Han}")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_PUNCTUATION = '.,;:!?()"'
_LONGEST_WORD = 64
_stemmers = threading.local()  # A stemmer must not be shared between threads.


class Word(NamedTuple):
    stem: str
    spelling: str


class Analyzer:
    """Splits text into pieces, and each piece into words. Pieces repeat, so callers can cache by piece."""

    def __init__(
        self,
        language: str | None = "english",
        tokenizer: Tokenizer | None = None,
        stop_words: Iterable[str] | None = None,
    ) -> None:
        if language is not None and str(language).lower() not in Stemmer.algorithms():
            raise ValueError(
                f"No stemmer for language={language!r}. Choose one of {', '.join(Stemmer.algorithms())}, "
                "or None, which suits any language and drops no endings or stop words."
            )
        if tokenizer is not None and not callable(tokenizer):
            raise TypeError(f"tokenizer must be a function from text to tokens, not {tokenizer!r}.")
        self.language = language and language.lower()
        self.tokenizer = tokenizer
        self.stop_words = frozenset(_stop_words(self.language) if stop_words is None else stop_words)
        self.kept_stems: dict[str, str] = {}

    def keep_stems(self, words: Iterable[Word]) -> None:
        """Go on stemming these words as another release of the stemmer did."""
        self.kept_stems = {spelling: stem for stem, spelling in words if self._stem(spelling) != stem}

    def pieces(self, text: str) -> Iterable[str]:
        return self.tokenizer(text) if self.tokenizer else text.split()

    def words(self, text: str) -> list[Word]:
        return [word for piece in self.pieces(text) for word in self.words_of(piece)]

    def words_of(self, piece: str) -> list[Word]:
        if not isinstance(piece, str):
            raise TypeError(f"tokenizer must give words as strings, not {type(piece).__name__}.")
        if not piece.isascii():
            piece = unicodedata.normalize("NFKC", _INVISIBLE.sub("", piece))
        bare = piece if self.tokenizer else piece.strip(_PUNCTUATION)
        plain = bare.isascii() and bare.isalpha() and (bare.islower() or bare.istitle())
        spellings = map(self._lower, [bare] if plain or self.tokenizer else _split(piece))
        return [Word(self._stem(word), word) for word in spellings if word and word not in self.stop_words]

    def _lower(self, token: str) -> str:
        if self.language == "turkish":
            token = token.replace("I", "ı")
        return token[:_LONGEST_WORD].replace("İ", "i").lower()

    def _stem(self, word: str) -> str:
        if self.language is None:
            return _fold(word)
        if word in self.kept_stems:
            return self.kept_stems[word]
        stem = getattr(_stemmers, self.language, None) or _new_stemmer(self.language)
        # Other languages' endings carry accents, which their stemmers need to see.
        return str(stem(_fold(word))) if self.language == "english" else _fold(stem(word))


def _new_stemmer(language: str) -> Callable[[str], str]:
    setattr(_stemmers, language, Stemmer.Stemmer(language, 0).stemWord)
    return getattr(_stemmers, language)


def _split(piece: str) -> Iterator[str]:
    if "'" in piece or "’" in piece:
        piece = _CONTRACTION.sub("", piece)
    for unspaced, token in _TOKEN.findall(piece):
        if unspaced:
            # Overlapping pairs match any word without a dictionary; one Han character is often a word too.
            yield from (unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1)))
            if len(unspaced) > 1:
                yield from _HAN.findall(unspaced)
            continue
        yield token
        parts = _IDENTIFIER_JOINT.split(token)
        if len(parts) > 1:
            yield from (part for part in parts if len(part) > 1)


def _fold(word: str) -> str:
    """Drop the differences that people do not type reliably: accents, ß, the dotless i."""
    if word.isascii():
        return word
    return _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold())).replace("ı", "i")


def _stop_words(language: str | None) -> Iterable[str]:
    from bm25s import stopwords

    if language != "english":
        return getattr(stopwords, f"STOPWORDS_{str(language).upper()}", ())
    # The list holds the halves of contractions too, which would hide "won", "vitamin D" and "T cell".
    listed = set(stopwords.STOPWORDS_EN_PLUS)
    return {word for word in listed if f"{word}'t" not in listed and len(word) > 1} | {"a", "i"}
