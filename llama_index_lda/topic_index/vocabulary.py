"""Numbers for words."""

import threading
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from llama_index_lda.text import Analyzer, Word

LONGEST_QUESTION = 200_000
_CACHED_PIECES = 400_000
_LONGEST_CACHED_PIECE = 40
_adding = threading.Lock()


class Vocabulary:
    """Only ever grows, so a word's number stays valid for readers while writers add more."""

    def __init__(self, analyzer: Analyzer, stems: Sequence[str] = (), spellings: Sequence[str] = ()) -> None:
        self.analyzer = analyzer
        self.stems = list(stems)
        # Most words are spelt as their stem, and one string can serve as both.
        self.spellings = [stem if stem == word else word for stem, word in zip(stems, spellings, strict=True)]
        self.numbers = dict(zip(self.stems, range(len(self.stems)), strict=True))
        self.other_spellings: dict[str, int] = {}  # Saved, in case a later stemmer disagrees about them.

    def __len__(self) -> int:
        return len(self.stems)

    def number(self, stem: str) -> int:
        """The word's number, or -1."""
        return self.numbers.get(stem, -1)

    def add(self, word: Word) -> int:
        with _adding:
            if word.stem not in self.numbers:
                self.spellings.append(word.spelling)
                self.stems.append(word.stem)
                self.numbers[word.stem] = len(self.stems) - 1
        number = self.numbers[word.stem]
        if word.spelling != self.spellings[number]:
            self.other_spellings[word.spelling] = number
        return number

    def words(self) -> Iterator[Word]:
        """Every spelling that was added, with its stem."""
        yield from map(Word, self.stems, self.spellings, strict=True)
        yield from (Word(self.stems[number], spelling) for spelling, number in self.other_spellings.items())


class Overlay(Vocabulary):
    """Numbers more words after the first `size` of a vocabulary, which it leaves unchanged."""

    def __init__(self, base: Vocabulary, size: int) -> None:
        super().__init__(base.analyzer)
        self._base, self._size = base, size

    def __len__(self) -> int:
        return self._size + len(self.stems)

    def number(self, stem: str) -> int:
        if stem in self.numbers:
            return self._size + self.numbers[stem]
        number = self._base.number(stem)
        return number if number < self._size else -1

    def add(self, word: Word) -> int:
        number = self.number(word.stem)
        return number if number >= 0 else self._size + super().add(word)


class Encoder(dict[str, bytes]):
    """Encodes many texts, adding their words to a vocabulary. It analyses each distinct piece once."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def __missing__(self, piece: str) -> bytes:
        words = self._vocabulary.analyzer.words_of(piece)
        numbers = array("i", map(self._vocabulary.add, words)).tobytes()
        if len(piece) <= _LONGEST_CACHED_PIECE and len(self) < _CACHED_PIECES:
            self[piece] = numbers
        return numbers

    def encode(self, texts: Iterable[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """All the texts' words in order, and how many each text has."""
        pieces = [list(self._vocabulary.analyzer.pieces(text)) for text in texts]
        if not len(self._vocabulary):
            # A stem is shown as it was first met, so meet the commonest spellings first.
            for piece, _ in Counter(chain.from_iterable(pieces)).most_common():
                self[piece]
        encoded = [b"".join(map(self.__getitem__, text)) for text in pieces]
        lengths = np.array([len(text) // 4 for text in encoded], np.int64)
        return np.frombuffer(b"".join(encoded), np.int32), lengths


def check_length(text: str) -> None:
    if len(text) > LONGEST_QUESTION:
        raise ValueError(f"The question has {len(text):,} characters. The limit is {LONGEST_QUESTION:,}.")


def numbered(text: str, vocabulary: Vocabulary) -> tuple[list[int], int]:
    """The numbers of the text's known words, and how many different words it has in all."""
    check_length(text)
    stems = [word.stem for word in vocabulary.analyzer.words(text)]
    return [number for number in map(vocabulary.number, stems) if number >= 0], len(set(stems))
