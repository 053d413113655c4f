"""Emits each word with how often it has come so far."""

from collections import Counter
from typing import Any

from pystorm import Bolt, Tuple


class Count(Bolt):
    def initialize(self, storm_conf: dict[str, Any], context: dict[str, Any]) -> None:
        self.counts: Counter[str] = Counter()

    def process(self, tup: Tuple) -> None:
        word = tup.values.word
        self.counts[word] += 1
        self.emit([word, self.counts[word]])


if __name__ == "__main__":
    Count().run()
