"""Emits each word of a line."""

from collections.abc import Iterator

from multilang import run_bolt


def split(line: str) -> Iterator[list[str]]:
    for word in line.split():
        yield [word]


run_bolt(split)
