"""Emits each word with how often it has come so far."""

from collections import Counter
from collections.abc import Iterator

from multilang import run_bolt

counts: Counter[str] = Counter()


def count(word: str) -> Iterator[tuple[str, int]]:
    counts[word] += 1
    yield word, counts[word]


run_bolt(count)
