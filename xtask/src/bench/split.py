"""The pystorm bolt that the benchmark hosts."""

from typing import Any

from pystorm import Bolt


class Split(Bolt):
    def process(self, tup: Any) -> None:
        for word in tup.values[0].split():
            self.emit([word])


Split().run()
