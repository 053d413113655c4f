//! Shell bolts that keep to the protocol.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use squall::{Config, FailKind, TopologyBuilder, Value, values};

use crate::fixtures::{Chain, DEADLINE, Running, Sink, assert_has, eventually, scripted};

#[test]
fn the_handshake_and_a_tuple_have_storms_shape() {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed_with("feed", ["code"], |feed| feed.output_stream("other", ["x"]));
    builder
        .set_shell_bolt("child", scripted("bolt", ""), 1)
        .output_fields(["handshake", "input"])
        .output_stream("unheard", ["y"])
        .config(Config::new().with("own", 2))
        .fields_grouping("feed", ["code"]);
    let sink = Sink::default();
    sink.add(&mut builder, "sink").global_grouping("child");
    let running =
        Running::start(Config::new().with("own", 1).with("unfit", &b"bytes"[..]), builder);
    feed.send(("emit(handshake, current)",)).unwrap();
    feed.close();
    running.complete_exactly();

    let row = serde_json::to_value(&sink.rows()[0]).unwrap();
    let context = json!({
        "taskid": 1,
        "componentid": "child",
        "task->component": {"1": "child", "2": "feed", "3": "sink"},
        "streams": ["default", "unheard"],
        "stream->outputfields": {"default": ["handshake", "input"], "unheard": ["y"]},
        "stream->target->grouping": {"default": {"sink": {"type": "FIELDS", "fields": []}}},
        "source->stream->grouping": {"feed": {"default": {"type": "FIELDS", "fields": ["code"]}}},
        "source->stream->fields": {"feed": {"default": ["code"], "other": ["x"]}},
        "squall.multilang": 1,
    });
    assert_eq!(row[0]["context"], context);
    let conf = json!({
        "own": 2,
        "storm.id": running.id(),
        "topology.name": running.name(),
        "topology.message.timeout.secs": 30,
    });
    assert_eq!(row[0]["conf"], conf);
    let id = row[1]["id"].as_str().unwrap().parse::<i64>().unwrap().to_string();
    let tuple = ["emit(handshake, current)"];
    assert_eq!(
        row[1],
        json!({"id": id, "comp": "feed", "stream": "default", "task": 2, "tuple": tuple})
    );
}

#[test]
fn values_come_back_exactly_or_their_tuple_fails_with_the_reason() {
    let chain = Chain::new(Config::new(), scripted("bolt", ""), &["code", "value"], 1);
    let echo = |value: &Value| chain.verdict(("emit(current['tuple'][1])", value));
    let map = BTreeMap::from([("é\n".to_owned(), values![1, 1.0, Value::Null, true].into())]);
    let text = "\"\\\nend\n\0\u{2028}🐋".repeat(20_000);
    let exact = values![i64::MIN, i64::MAX, 0.1, 1e300, 5e-324, 2.0, "", text, map];
    exact.iter().for_each(|value| echo(value).unwrap());
    assert_eq!(chain.sink.firsts(), *exact);
    assert_has(echo(&b"raw"[..].into()).unwrap_err(), "field \"value\" holds bytes");
    assert_has(echo(&f64::NAN.into()).unwrap_err(), "field \"value\" holds the float NaN");
    assert_eq!(chain.counts().restarts, 0);
}

#[test]
fn task_ids_are_answered_and_direct_emits_are_not() {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["code"]);
    builder
        .set_shell_bolt("child", scripted("bolt", ""), 1)
        .output_fields(["x"])
        .output_stream("unheard", ["x"])
        .direct_stream("direct", ["heard", "unheard"])
        .shuffle_grouping("feed");
    builder.set_fn_bolt("many", |_, _| Ok(()), 2).all_grouping("child");
    let sink = Sink::default();
    sink.add(&mut builder, "sink").direct_grouping(("child", "direct"));
    let running = Running::start(Config::new(), builder);
    let code = "emit(emit_for_tasks(1), emit_for_tasks(1, stream='unheard'), stream='direct', task=5, need_task_ids=True)";
    (0..300).for_each(|_| drop(feed.send((code,)).unwrap()));
    feed.close();
    running.complete_exactly();
    assert_eq!(sink.rows(), vec![values![vec![3, 4], Vec::<i64>::new()]; 300]);
}

#[test]
fn a_failure_after_an_anchored_emit_reaches_the_spout() {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["code"]);
    builder
        .set_shell_bolt("child", scripted("bolt", ""), 1)
        .output_fields(["x"])
        .shuffle_grouping("feed");
    builder.set_fn_bolt("refuse", |_, _| Err("no".into()), 1).shuffle_grouping("child");
    let _running = Running::start(Config::new(), builder);
    let verdict = |code| feed.send((code,)).unwrap().wait_timeout(DEADLINE).unwrap();
    assert_eq!(verdict("emit(1)").unwrap_err().component(), Some("refuse"));
    assert_eq!(verdict("emit(1, anchors=current['id'])").unwrap_err().component(), Some("refuse"));
    verdict("emit(1, anchors=[])").unwrap();
}

#[test]
fn logs_errors_and_metrics_come_under_the_tasks_name() {
    let chain = Chain::scripted(Config::new(), "");
    let code = "send(command='log', msg='plain'); send(command='log', msg='beware', level=3)
send(command='metrics', name='seen', params=[7]); send(command='error', msg='a reason')
hold(); send(command='fail', id=current['id'])";
    let reason = chain.run(code).unwrap_err();
    assert_eq!((reason.kind(), reason.message()), (FailKind::Failed, "a reason"));
    assert_eq!(chain.error_text(), "\"child\" (task 1): a reason\n");
    for (level, text) in [("INFO", "plain"), ("WARN", "beware"), ("DEBUG", "metric seen: [7]")] {
        assert_has(chain.log(), &format!("{level} bolt \"child\" (task 1): {text}"));
    }
}

#[test]
fn a_childs_metrics_and_its_time_at_work_are_the_tasks() {
    let chain = Chain::scripted(Config::new(), "import time");
    let code = "for name, params in [('n', None), ('n', 4), ('level', 0.5), ('size', {'histogram': 8}), ('n', 0.5)]:
    send(command='metrics', name=name, params=params)
time.sleep(0.3)";
    chain.run(code).unwrap();
    assert_eq!(
        (chain.counter_of("child", "n"), chain.gauge_of("child", "level")),
        (Some(5), Some(0.5))
    );
    assert_eq!(chain.histogram_of("child", "size").unwrap().sum(), 8.0);
    assert_has(chain.error_text(), "is a counter, so it cannot be a gauge");

    let task =
        || squall::internal::reports_of(&chain)[0].metrics.as_ref().unwrap().tasks[0].clone();
    eventually("the call is timed", || task().totals.inputs[0].execute_latency.sum() >= 0.3);
    assert_eq!(task().totals.inputs[0].execute_latency.count(), 1);
    assert!(task().totals.busy_secs >= 0.3);

    chain.send_many(1, "hold()");
    eventually("holding is not work", || {
        let before = task();
        std::thread::sleep(std::time::Duration::from_millis(100));
        before.levels.held == 1 && task().totals.busy_secs - before.totals.busy_secs < 0.05
    });
}

#[test]
fn a_child_that_is_held_back_is_not_said_to_have_kept_its_tuples() {
    let (mut builder, gate) = (TopologyBuilder::new(), Arc::new(Mutex::new(())));
    let feed = builder.set_feed("feed", ["code"]);
    let child = builder.set_shell_bolt("child", scripted("bolt", ""), 1);
    child.output_fields(["out"]).shuffle_grouping("feed");
    let (closed, gate) = (gate.lock(), gate.clone());
    let stuck = move |_: &squall::Tuple, _: &mut squall::BasicOutputCollector| {
        drop(gate.try_lock_for(DEADLINE));
        Ok(())
    };
    builder.set_fn_bolt("stuck", stuck, 1).shuffle_grouping("child");
    let config = Config::new().with_message_timeout(Duration::from_secs(2)).with_queue_bytes(1024);
    let _running = Running::start(config, builder);
    let sent = feed.send(("for _ in range(3): emit('x' * 1000)",)).unwrap();
    let reason = sent.wait_timeout(DEADLINE).unwrap().unwrap_err();
    drop(closed);
    assert_eq!((reason.kind(), reason.component()), (FailKind::TimedOut, Some("stuck")));
}

#[test]
fn the_commands_variables_win_over_the_topologys() {
    let variables = [("A", Value::from(1)), ("B", "topology".into())];
    let variables = BTreeMap::from(variables.map(|(name, value)| (name.to_owned(), value)));
    let config = Config::new().with("topology.environment", variables);
    let chain = Chain::new(config, scripted("bolt", "").env("B", "own"), &["code"], 1);
    assert_eq!(chain.evaluate("os.environ['A'] + os.environ['B']"), "1own".into());
}

#[test]
fn ticks_come_and_may_be_acked_or_anchored_to() {
    let setup = "def on_tick():
    emit([current['comp'], current['task'], current['tuple']]); send(command='ack', id=current['id'])";
    let chain = Chain::scripted(Config::new().with_tick_interval(Duration::from_millis(20)), setup);
    eventually("three ticks", || chain.sink.rows().len() >= 3);
    assert_eq!(chain.sink.firsts()[0], values!["__system", -1, vec![0.02]].into());
    assert_eq!(chain.close().counts().errors, 0);
}

#[test]
fn a_child_that_acks_only_when_it_has_thousands_gets_them() {
    let chain = Chain::scripted(Config::new().with("topology.shellbolt.max.pending", 100), "");
    chain.send_many(4999, "hold()");
    chain.run("release()").unwrap();
    chain.close();
    assert_eq!(chain.sink.firsts(), [4999.into()]);
}

#[test]
fn a_slow_child_with_a_backlog_lives_and_nothing_times_out() {
    let config = Config::new()
        .with("topology.subprocess.timeout.secs", 3)
        .with_message_timeout(Duration::from_secs(4));
    let chain = Chain::scripted(config, "");
    chain.send_many(100, "time.sleep(0.05)");
    assert_eq!(chain.close().counts().acked, 100);
}

#[test]
fn a_child_that_is_held_back_by_the_next_bolt_lives() {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["code"]);
    builder
        .set_shell_bolt("child", scripted("bolt", ""), 1)
        .output_fields(["x"])
        .shuffle_grouping("feed");
    let mut pause = Some(Duration::from_secs(5));
    let stall = move |_: &squall::Tuple, _: &mut squall::BasicOutputCollector| {
        std::thread::sleep(pause.take().unwrap_or_default());
        Ok(())
    };
    builder.set_fn_bolt("stall", stall, 1).shuffle_grouping("child");
    let running =
        Running::start(Config::new().with("topology.subprocess.timeout.secs", 3), builder);
    feed.send(("for _ in range(3000): emit('x' * 1000)",)).unwrap();
    feed.close();
    running.complete_exactly();
    assert_eq!(running.counts_of("stall").unwrap().executed, 3000);
}
