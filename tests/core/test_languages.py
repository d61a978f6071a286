import unicodedata

import pytest
from llama_index.core import MockEmbedding, VectorStoreIndex

from llama_index_lda import LDARetriever
from llama_index_lda.text import Analyzer
from tests.core.apps import ids, numbered

# A question, and the one passage that has its word.
CASES = [
    ("长城", "中国的长城是古代的军事工程"),
    ("猫", "我家的猫喜欢晒太阳"),
    ("コンピューター", "新しいコンピューターを買いました"),
    ("富士山", "日本で一番高いのは富士山です"),
    ("ช้าง", "ประเทศไทยมีช้างจำนวนมาก"),
    ("학교", "나는 학교에 갑니다"),
    ("STRASSE", "Die Straße ist gesperrt"),
    ("käse", "Der KÄSE reift im Keller"),
    ("istanbul", "İSTANBUL çok büyük"),
    ("ISPARTA", "ısparta gülleri"),
    ("ЁЛКА", "В лесу растёт ёлка"),
    ("किताब", "मेरी किताब मेज़ पर है"),
    ("कताब", "कताब एक अलग शब्द"),
    ("ERR_4012", "The upload failed with ERR_4012."),
    ("ERR_4013", "The upload failed with ERR_4013."),
    ("C++", "We write it in C++, mostly"),
    ("C#", "We write it in C#, mostly"),
    ("v2.1.3", "Fixed in v2.1.3."),
    ("v2.3.1", "Fixed in v2.3.1."),
    ("parse header", "def parseHeader(line): pass"),
    ("cooperation", "co\u00adoperation pays"),
]


def retriever_over(texts, **fit):
    """All vectors are alike, so only words can find a passage."""
    index = VectorStoreIndex(numbered(texts), embed_model=MockEmbedding(4))
    return LDARetriever.from_defaults(index, similarity_top_k=1, **fit)


@pytest.mark.parametrize("stored", ["NFC", "NFD"])
@pytest.mark.parametrize("asked", ["NFC", "NFD", "NFKC"])
def test_an_exact_word_finds_its_passage_in_any_normal_form(stored, asked):
    retriever = retriever_over(
        ["We write it in C, mostly", *(unicodedata.normalize(stored, t) for _, t in CASES)]
    )
    found = {word: ids(retriever.retrieve(unicodedata.normalize(asked, word))) for word, _ in CASES}
    assert found == {word: [str(number)] for number, (word, _) in enumerate(CASES, 1)}


@pytest.mark.parametrize(
    ("language", "question", "passage"),
    [
        ("german", "Häusern", "das Haus"),
        ("russian", "книгами", "новая книга"),
        ("turkish", "KİTAPLAR", "bu kitap"),
    ],
)
def test_language_picks_the_stemmer(language, question, passage):
    texts = ["something else", passage, "more filler"]
    assert ids(retriever_over(texts, language=language).retrieve(question)) == ["1"]
    assert ids(retriever_over(texts, language=None).retrieve(question)) == ["0"]


def test_language_picks_the_stop_words():
    assert [word.spelling for word in Analyzer("German").words("Die Katze und der Hund")] == ["katze", "hund"]
    assert [word.spelling for word in Analyzer().words("It's the T cell that won")] == ["t", "cell", "won"]


def test_a_custom_tokenizer_serves_nodes_and_questions():
    retriever = retriever_over(["a b|c", "b c|d"], tokenizer=lambda text: text.split("|"))
    assert ids(retriever.retrieve("b c")) == ["1"]
    assert "b c" in retriever.topic_index.words
