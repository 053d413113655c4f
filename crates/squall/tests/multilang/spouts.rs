//! Shell spouts.

use std::collections::HashSet;
use std::time::Duration;

use squall::{Config, Ending, Failure, LocalCluster, TopologyBuilder, Tuple, Value};

use crate::fixtures::{DEADLINE, Running, Sink, assert_has, eventually, scripted};

/// Emits `COUNT` numbers, each again when it fails, and exits once all are acked.
const RELIABLE: &str = "
todo, unacked = list(range(COUNT)), set()
def on_next():
    if todo: unacked.add(todo[-1]); on_fail(todo.pop())
    elif not unacked: sys.exit(0)
def on_fail(id): emit(id, id=id)
on_ack = unacked.remove";

fn with_spout(setup: &str) -> (TopologyBuilder, Sink) {
    let mut builder = TopologyBuilder::new();
    builder.set_shell_spout("child", scripted("spout", setup), 1).output_fields(["x"]);
    let sink = Sink::after(&mut builder, "child");
    (builder, sink)
}

fn start(config: Config, setup: &str) -> (Running, Sink) {
    let (builder, sink) = with_spout(setup);
    (Running::start(config, builder), sink)
}

#[test]
fn a_spout_hears_every_verdict_replays_in_its_fail_turn_and_ends_the_run() {
    for asks in [
        "",
        "plain = emit\ndef emit(*v, **more): plain(*v, **more) if 'need_task_ids' in more else emit_for_tasks(*v, **more)",
    ] {
        let (mut builder, sink) =
            with_spout(&format!("{}\n{asks}", RELIABLE.replace("COUNT", "1000")));
        let mut seen = HashSet::new();
        let fail_once =
            move |input: &Tuple, _: &mut squall::BasicOutputCollector| match input.get::<i64>(0)? {
                number if number % 10 == 0 && seen.insert(number) => Err(Failure::quiet("once")),
                _ => Ok(()),
            };
        builder.set_fn_bolt("fussy", fail_once, 1).shuffle_grouping("child");
        let counts = Running::start(Config::new(), builder).outcome().unwrap().counts();
        assert_eq!(
            (counts.acked, counts.failed, counts.errors, sink.rows().len()),
            (1000, 100, 0, 1100)
        );
    }
}

#[test]
fn without_acking_a_spout_that_waits_for_task_ids_hears_its_acks() {
    let setup =
        RELIABLE.replace("COUNT", "50").replace("emit(id", "assert [2] == emit_for_tasks(id");
    let (running, sink) = start(Config::new().without_acking(), &setup);
    running.complete_exactly();
    assert_eq!(sink.rows().len(), 50);
}

#[test]
fn an_id_comes_back_as_it_was_given() {
    let setup = "ids = [0, '', 2 ** 80, {'partition': [1, 2.5]}, False]; todo = ids[:]
def on_next():
    if todo: emit(1, id=todo.pop(0))
    elif not ids: emit(100); sys.exit(0)
def on_ack(id): assert repr(id) == repr(ids.pop(0))";
    let (running, sink) = start(Config::new(), setup);
    assert_eq!((running.complete_exactly().counts().acked, sink.sum()), (5, 105));
}

#[test]
fn a_spout_that_says_done_lets_bolts_finish_and_still_hears_verdicts() {
    let setup = "todo = [1, 2, 3]
def on_next(): emit('hold()', id=todo.pop()) if todo else send(command='done')
def on_ack(id): print('acked', id, file=sys.stderr)";
    let (mut builder, _) = with_spout(setup);
    let batcher = builder.set_shell_bolt("batcher", scripted("bolt", "on_tick = release"), 1);
    batcher.output_fields(["n"]).tick_every(Duration::from_secs(3600)).shuffle_grouping("child");
    let running = Running::start(Config::new(), builder);
    running.complete_exactly();
    assert_eq!(running.log().matches("stderr: acked").count(), 3);
}

#[test]
fn a_deactivated_spout_outlives_the_liveness_limit_and_is_not_asked() {
    let setup = "active = False
def on_activate(): global active; active = True; emit('activate')
def on_deactivate(): global active; active = False; emit('deactivate')
def on_next(): assert active";
    let (running, sink) = start(Config::new().with("topology.subprocess.timeout.secs", 3), setup);
    eventually("activated", || sink.rows().len() == 1);
    running.deactivate().unwrap();
    eventually("deactivated", || sink.rows().len() == 2);
    std::thread::sleep(Duration::from_secs(4));
    running.activate().unwrap();
    eventually("activated again", || sink.rows().len() == 3);
    let completion = running.kill(DEADLINE).unwrap();
    assert_eq!((completion.ending(), completion.counts().errors), (Ending::Drained, 0));
    assert_eq!(
        sink.firsts(),
        ["activate", "deactivate", "activate", "deactivate"].map(Value::from)
    );
}

#[test]
fn a_spout_that_never_ends_its_turn_is_replaced() {
    let config = Config::new().with("topology.subprocess.timeout.secs", 0.3).with_max_restarts(1);
    let (running, _) = start(config, "def on_next(): time.sleep(600)");
    assert_has(running.outcome().unwrap_err(), "owed the sync that ends its turn");
}

#[test]
fn the_pending_limit_holds_though_commands_are_sent_ahead() {
    let setup = RELIABLE
        .replace("COUNT", "2000")
        .replace("def on_fail(id):", "def on_fail(id): assert len(unacked) <= 7;");
    let (running, _) = start(Config::new().with_max_spout_pending(7), &setup);
    assert_eq!(running.complete_exactly().counts().acked, 2000);
}

#[test]
fn strict_turns_send_nothing_ahead() {
    let setup = "import select; left = 200
def on_next():
    global left; left -= 1
    if left < 0: sys.exit(0)
    emit(1, id=left)
def take():
    data = os.read(0, 1000); assert data.count(b'end') == 1; return json.loads(data[:-4])";
    let (running, sink) = start(Config::new().with("squall.multilang.strict.turns", true), setup);
    running.complete_exactly();
    assert_eq!(sink.sum(), 200);
}

#[test]
fn an_emit_that_cannot_be_carried_fails_at_once() {
    let setup = "def on_activate(): emit(2 ** 64, id='big'); emit(1, 2)
def on_fail(id): emit(id); sys.exit(0)";
    let (running, sink) = start(Config::new(), setup);
    let counts = running.outcome().unwrap().counts();
    assert_eq!((counts.failed, counts.lost, sink.firsts()), (1, 1, vec!["big".into()]));
    assert_has(running.error_text(), "does not fit 64 bits");
}

#[test]
fn a_shell_spout_is_refused_under_checkpoints() {
    let config = Config::new().with_checkpoints(env!("CARGO_TARGET_TMPDIR"));
    let topology = with_spout("").0.create_topology().unwrap();
    assert_has(
        LocalCluster::new().unwrap().submit("refused", config, topology).unwrap_err(),
        "is a shell spout",
    );
}
