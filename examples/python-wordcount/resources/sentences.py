"""Emits each line of a file, and ends when all of them have been processed."""

import sys
from collections.abc import Iterator
from typing import Any

from pystorm import Spout


def read_lines(path: str) -> Iterator[str]:
    with open(path, encoding="utf-8-sig") as file:
        yield from file


class Sentences(Spout):
    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        self.lines = enumerate(read_lines(storm_conf["wordcount.input"]), start=1)
        self.pending: set[int] = set()

    def next_tuple(self) -> None:
        number, line = next(self.lines, (None, ""))
        if number is not None:
            self.pending.add(number)
            self.emit([line.rstrip("\n")], tup_id=number)
        elif not self.pending:
            # To Squall, a spout that exits with status 0 is done.
            sys.exit(0)

    def ack(self, tup_id: int) -> None:
        self.pending.discard(tup_id)


if __name__ == "__main__":
    Sentences().run()
