"""A child that runs Python given by the test.

    scripted.py bolt [SETUP]    runs each tuple's first value, then acks unless that calls hold()
    scripted.py spout SETUP     calls the on_next, on_ack, ... that SETUP defines
"""

import json
import os
import sys
import time  # noqa: F401

waiting = []
held = []
current = None


def raw(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def send(**message):
    raw(json.dumps(message).encode() + b"\nend\n")


def read():
    line = sys.stdin.buffer.readline()
    if not line:
        sys.exit(2)
    assert sys.stdin.buffer.readline() == b"end\n"
    return json.loads(line)


def emit(*values, **more):
    anchors = {"anchors": [current["id"]]} if current else {}
    send(command="emit", tuple=values, **{"need_task_ids": False, **anchors, **more})


def emit_for_tasks(*values, **more):
    emit(*values, need_task_ids=True, **more)
    while not isinstance(answer := read(), list):
        waiting.append(answer)
    return answer


def hold():
    held.append(current["id"])


def release():
    if held:
        emit(len(held), anchors=held)
    while held:
        send(command="ack", id=held.pop())


def on_tick():
    pass


def on_next():
    pass


def take():
    return waiting.pop(0) if waiting else read()


def run_bolt():
    global current
    while True:
        current = take()
        if current["stream"] == "__heartbeat":
            send(command="sync")
        elif current["stream"] == "__tick":
            on_tick()
        else:
            exec(current["tuple"][0], globals())
            if held[-1:] != [current["id"]]:
                send(command="ack", id=current["id"])


def run_spout():
    while True:
        message = take()
        name = message["command"]
        arguments = [message["id"]] if name in ("ack", "fail") else []
        globals().get("on_" + name, lambda *_: None)(*arguments)
        send(command="sync")


exec("\n".join(sys.argv[2:]))
handshake = read()
open(os.path.join(handshake["pidDir"], str(os.getpid())), "w").close()
send(pid=os.getpid())
{"bolt": run_bolt, "spout": run_spout}[sys.argv[1]]()
