"""Harder corpora and questions, made from the public sets and the standard library."""

import ast
import random
import re
import sysconfig
from collections import Counter
from dataclasses import replace
from pathlib import Path

from llama_index.core.node_parser.text.sentence import DEFAULT_CHUNK_SIZE
from llama_index.core.utils import get_tokenizer, iter_batch

from llama_index_lda.evaluation import Dataset, Passage, Question


def small(data: Dataset, size: int, draw: int) -> Dataset:
    """A run of neighbouring passages, as one small document gives, and the questions that they answer."""
    asked = random.Random(draw).choice(data.questions)
    first = max(0, list(data.by_id).index(next(iter(asked.relevant))) - size // 2)
    passages = data.passages[first : first + size]
    kept = {passage.id for passage in passages}
    questions = [
        replace(question, relevant={i: gain for i, gain in question.relevant.items() if i in kept})
        for question in data.questions
        if kept & question.relevant.keys()
    ]
    return replace(data, passages=passages, questions=questions)


def long_chunks(data: Dataset) -> Dataset:
    """Neighbouring passages joined up to LlamaIndex's default chunk size."""
    chunks: list[list[Passage]] = []
    room, tokenize = 0, get_tokenizer()
    for passage in data.passages:
        tokens = len(tokenize(passage.text))
        if tokens > room:
            chunks.append([])
            room = DEFAULT_CHUNK_SIZE
        chunks[-1].append(passage)
        room -= tokens
    chunk_of = {passage.id: chunk[0].id for chunk in chunks for passage in chunk}
    passages = [Passage(chunk[0].id, "\n\n".join(passage.text for passage in chunk)) for chunk in chunks]
    questions = [replace(q, relevant={chunk_of[i]: 1 for i in q.relevant}) for q in data.questions]
    return replace(data, passages=passages, questions=questions)


def source_code(size: int = 2000, asked: int = 600) -> Dataset:
    """Standard-library functions without their docstrings, whose first lines are the questions."""
    functions = {}
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for function in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(function, ast.FunctionDef) and len(function.body) > 2:
                summary = (ast.get_docstring(function) or "").partition("\n")[0]
                if len(summary.split()) >= 4:
                    function.body = function.body[1:]
                    functions[summary] = ast.unparse(function)
    chosen = random.Random(0).sample(sorted(functions), min(size, len(functions)))
    passages = [Passage(str(i), functions[summary]) for i, summary in enumerate(chosen)]
    questions = [Question(str(i), summary, relevant={str(i): 1}) for i, summary in enumerate(chosen[:asked])]
    return Dataset("source code", passages, questions)


def mistyped(data: Dataset) -> Dataset:
    """Two neighbouring letters are swapped in each question's rarest word."""
    word, generator = re.compile(r"[A-Za-z]{4,}"), random.Random(0)
    counts = Counter(found.lower() for passage in data.passages for found in word.findall(passage.text))

    def slip(text: str) -> str:
        rarest = min(word.finditer(text), key=lambda found: counts[found[0].lower()], default=None)
        if rarest is None:
            return text
        places = [i for i in range(rarest.start() + 1, rarest.end() - 1) if text[i] != text[i + 1]]
        i = generator.choice(places or [rarest.start()])
        return text[:i] + text[i + 1] + text[i] + text[i + 2 :]

    return replace(data, questions=[replace(q, text=slip(q.text)) for q in data.questions])


def in_german(data: Dataset, asked: int = 300) -> Dataset:
    """The questions, translated by google-t5/t5-small."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
    model = AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")
    questions = []
    for batch in iter_batch(data.questions[:asked], 50):
        prompts = [f"translate English to German: {question.text}" for question in batch]
        tokens = model.generate(**tokenizer(prompts, return_tensors="pt", padding=True), max_new_tokens=32)
        texts = tokenizer.batch_decode(tokens, skip_special_tokens=True)
        questions += [replace(question, text=text) for question, text in zip(batch, texts, strict=True)]
    return replace(data, questions=questions)
