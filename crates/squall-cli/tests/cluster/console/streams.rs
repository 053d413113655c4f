//! Each stream's own figures, in Squall's API, in Storm's and for Prometheus.

use serde_json::Value;

use super::{call, start_local, until_totals};
use crate::fixture::{Folder, assert_mentions};

const PROTOCOL: &str =
    include_str!("../../../../../examples/troubled-orders/resources/protocol.py");

/// A spout with three streams, and a bolt that treats each as its name says. A slow call is long
/// enough to stand out where a child waits for a core.
const STREAMS: &str = "name: streams
spouts:
  - {id: in, command: [python3, parts.py, in], streams: {quick: [n], slow: [n], bad: [n]}}
bolts:
  - id: work
    command: [python3, parts.py, work]
    from:
      - {component: in, stream: quick}
      - {component: in, stream: slow}
      - {component: in, stream: bad}";

const PARTS: &str = "import sys, time
from protocol import _handshake as handshake, _receive as read, _send as send
handshake()
todo = list(enumerate(['quick', 'slow', 'bad'] * 2 + ['quick', 'bad'] * 18 + ['slow']))
while True:
    message = read()
    if message.get('command') == 'next' and todo:
        n, stream = todo.pop(0)
        send(command='emit', id=n, stream=stream, tuple=[n], need_task_ids=False)
    if sys.argv[1] == 'in' or message['stream'] == '__heartbeat':
        send(command='sync')
    else:
        time.sleep(1.5 * (message['stream'] == 'slow'))
        send(command='fail' if message['stream'] == 'bad' else 'ack', id=message['id'])
";

#[test]
fn a_slow_stream_and_a_failing_one_show_as_such_in_every_api() {
    let folder = Folder::new();
    folder.write("streams.yaml", STREAMS);
    folder.write("resources/protocol.py", PROTOCOL);
    folder.write("resources/parts.py", PARTS);
    let (_run, url) = start_local(&folder, &["run", "streams.yaml", "--ui", "0"]);
    let metrics = until_totals(&url, "streams", |it| {
        let mut counts = it.components.iter().map(|it| it.measures.counts);
        counts.all(|counts| (counts.acked, counts.failed) == (23, 20))
    });

    let (spout, bolt) = (&metrics.components[0], &metrics.components[1]);
    let verdicts = spout.outputs.iter().map(|it| (&*it.stream, it.acked, it.failed));
    assert_eq!(Vec::from_iter(verdicts), [("bad", 0, 20), ("quick", 20, 0), ("slow", 3, 0)]);
    for inputs in [&bolt.inputs, &bolt.tasks[0].inputs] {
        let is_slow = inputs.iter().map(|it| it.execute_latency.unwrap().p50 > Some(0.75));
        assert_eq!(Vec::from_iter(is_slow), [false, false, true], "{inputs:#?}");
    }
    assert!(bolt.measures.execute_latency.unwrap().max > Some(0.75));

    let row = |component: &str, list: &str, stream: &str| {
        let request = format!("GET /api/v1/topology/{}/component/{component}", metrics.id);
        let answer = call(&url, &request, &[]).1;
        let page: Value = serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap();
        page[list].as_array().unwrap().iter().find(|row| row["stream"] == stream).unwrap().clone()
    };
    let millis = |row: &Value, field: &str| row[field].as_str().unwrap().parse::<f64>().unwrap();
    let [quick, slow, bad] = ["quick", "slow", "bad"].map(|it| row("work", "inputStats", it));
    assert!(millis(&slow, "executeLatency") > 2.0 * millis(&quick, "executeLatency"), "{slow}");
    assert!(millis(&slow, "processLatency") > 750.0 && millis(&bad, "processLatency") == 0.0);
    let [slow, bad] = ["slow", "bad"].map(|it| row("in", "outputStats", it));
    assert_eq!([&slow["acked"], &slow["failed"], &bad["acked"], &bad["failed"]], [3, 0, 0, 20]);
    assert!(millis(&slow, "completeLatency") > 750.0 && millis(&bad, "completeLatency") == 0.0);

    let scraped = call(&url, "GET /metrics", &[]).1;
    let (spout, bolt) = (r#"topology="streams",component="in""#, r#"component="work",source="in""#);
    assert_mentions(
        &scraped,
        &[
            &format!("squall_trees_acked_total{{{spout},stream=\"bad\"}} 0\n"),
            &format!("squall_trees_failed_total{{{spout},stream=\"bad\"}} 20\n"),
            &format!("squall_complete_latency_seconds_count{{{spout},stream=\"slow\"}} "),
            &format!("squall_failed_total{{topology=\"streams\",{bolt},stream=\"bad\"}} 20\n"),
        ],
    );
    let secs = |stream: &str| -> f64 {
        let series = format!(
            "squall_execute_latency_seconds_sum{{topology=\"streams\",{bolt},stream=\"{stream}\"}} "
        );
        scraped.lines().find_map(|line| line.strip_prefix(&series)).unwrap().parse().unwrap()
    };
    assert!(secs("slow") > 2.0 && secs("slow") / 3.0 > 2.0 * secs("quick") / 20.0, "{scraped}");
}
