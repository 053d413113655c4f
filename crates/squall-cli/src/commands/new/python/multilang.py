"""Enough of Storm's multilang protocol for a simple bolt, so that nothing has to be installed.

For spouts, ticks, batching and named streams, install pystorm. It works with Squall as it is.
"""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any


def run_bolt(process: Callable[..., Iterable[Sequence[Any]]]) -> None:
    """Calls `process` with the values of each tuple, and emits what it yields.

    The tuple is acked when `process` returns, and failed if it raises.
    """
    # Standard output carries the protocol, so print() goes to the log.
    engine, sys.stdout = sys.stdout, sys.stderr

    def send(**message: Any) -> None:
        engine.write(json.dumps(message) + "\nend\n")

    for message in _messages():
        if "pidDir" in message:
            with open(os.path.join(message["pidDir"], str(os.getpid())), "w"):
                send(pid=os.getpid())
        elif message["stream"] == "__heartbeat":
            send(command="sync")
        elif message["stream"] == "__tick":
            send(command="ack", id=message["id"])
        else:
            anchors = [message["id"]]
            try:
                for values in process(*message["tuple"]):
                    send(command="emit", tuple=values, anchors=anchors, need_task_ids=False)
                send(command="ack", id=message["id"])
            except Exception:  # noqa: BLE001 - one bad tuple should not end the process
                send(command="error", msg=traceback.format_exc())
                send(command="fail", id=message["id"])
        engine.flush()


def _messages() -> Iterator[Any]:
    lines: list[bytes] = []
    for line in sys.stdin.buffer:
        if line == b"end\n":
            yield json.loads(b"".join(lines))
            lines.clear()
        else:
            lines.append(line)
