// A bolt in the usual Node style: it answers heartbeats at once, works on many tuples at a time,
// and takes task ids by callback.
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const awaitingTasks = [];

function send(message) {
  process.stdout.write(`${JSON.stringify(message)}\nend\n`);
}

function emit(message) {
  send({ command: "emit", ...message });
  return new Promise((resolve) => awaitingTasks.push(resolve));
}

async function receive(message) {
  if (Array.isArray(message)) {
    awaitingTasks.shift()(message);
  } else if (message.pidDir) {
    writeFileSync(join(message.pidDir, String(process.pid)), "");
    console.log("starting", { pid: process.pid });
    send({ pid: process.pid });
  } else if (message.stream === "__heartbeat") {
    send({ command: "sync" });
  } else {
    const words = message.tuple[0].split(" ");
    const tasks = await Promise.all(words.map((word) => emit({ tuple: [word], anchors: [message.id] })));
    send({ command: tasks.every((some) => some.length === 1) ? "ack" : "fail", id: message.id });
  }
}

let unread = "";
process.stdin.on("data", (chunk) => {
  const frames = (unread + chunk).split("\nend\n");
  unread = frames.pop();
  frames.forEach((frame) => receive(JSON.parse(frame)));
});
