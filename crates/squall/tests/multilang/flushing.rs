//! Children that hold tuples when input ends, a drain begins or a barrier comes.

use std::time::Duration;

use squall::{
    Component, Config, Ending, Failure, Next, Spout, SpoutOutputCollector, State, TopologyBuilder,
};

use crate::fixtures::{Chain, DEADLINE, Running, Sink, assert_has, eventually, scripted};

const ON_THIRD_TICK: &str = "ticks = 0
def on_tick():
    global ticks; ticks += 1
    if ticks % 3 == 0: release()";

const ON_A_TIMER: &str = "import signal
signal.signal(signal.SIGALRM, lambda *_: release())";

fn hourly_ticks() -> Config {
    Config::new().with_tick_interval(Duration::from_secs(3600))
}

#[test]
fn a_tick_driven_child_gets_its_ticks_early_when_input_ends() {
    for config in [hourly_ticks(), hourly_ticks().without_acking()] {
        let chain = Chain::scripted(config, ON_THIRD_TICK);
        chain.send_many(10, "hold()");
        chain.close();
        assert_eq!(chain.sink.firsts(), [10.into()]);
    }
}

#[test]
fn a_child_that_holds_nothing_gets_a_last_tick_and_is_heard_out() {
    let chain =
        Chain::scripted(hourly_ticks(), "def on_tick(): time.sleep(0.2); emit(total)\ntotal = 0");
    chain.send_many(10, "total += 1");
    chain.close();
    assert_eq!(chain.sink.firsts(), [10.into()]);
}

#[test]
fn a_child_with_its_own_timer_is_waited_for() {
    let chain = Chain::scripted(Config::new().without_acking(), ON_A_TIMER);
    chain.send_many(10, "hold(); signal.setitimer(signal.ITIMER_REAL, 0.5)");
    chain.close();
    assert_eq!(chain.sink.sum(), 10);
}

#[test]
fn a_drain_flushes_too() {
    let chain = Chain::scripted(hourly_ticks(), ON_THIRD_TICK);
    chain.send_many(10, "hold()");
    eventually("all are sent", || chain.counts_of("child").unwrap().executed == 10);
    let completion = chain.kill(DEADLINE).unwrap();
    assert_eq!((completion.ending(), completion.counts().acked), (Ending::Drained, 10));
    assert_eq!(chain.sink.sum(), 10);
}

#[test]
fn a_child_that_never_settles_cannot_keep_a_run_from_ending() {
    let config = Config::new().without_acking().with_message_timeout(Duration::from_millis(300));
    let chain = Chain::scripted(config, "");
    chain.send_many(3, "hold()");
    chain.feed.close();
    assert_eq!(chain.outcome().unwrap().counts().lost, 3);
    assert_has(chain.error_text(), "tuples neither acked nor failed within 300ms");
}

/// Emits this many tuples that say to hold them, and can resume.
struct Holds(u64);

impl Component for Holds {}

impl Spout for Holds {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        let Some(left) = self.0.checked_sub(1) else { return Ok(Next::Wait) };
        self.0 = left;
        out.emit(("hold()",), None)?;
        Ok(Next::After(Duration::from_millis(2)))
    }

    fn state(&mut self, state: &mut State) {
        state.value("left", &mut self.0);
    }
}

#[test]
fn a_barrier_waits_until_the_child_has_settled_everything() {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("holds", || Holds(100), 1).output_fields(["code"]);
    builder
        .set_shell_bolt("child", scripted("bolt", ON_THIRD_TICK), 1)
        .output_fields(["n"])
        .shuffle_grouping("holds");
    let sink = Sink::after(&mut builder, "child");
    let place = format!("{}/barrier-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let config =
        hourly_ticks().with_checkpoints(&place).with_checkpoint_interval(Duration::from_millis(20));
    let running = Running::start(config, builder);
    // Input never ends and no tick is due, so only barriers can have pressed the child.
    eventually("all are released", || sink.sum() == 100 && running.counts().checkpoints > 1);
    assert!(running.kill(DEADLINE).unwrap().is_exact(), "{}", running.error_text());
    std::fs::remove_dir_all(place).unwrap();
}

#[test]
fn a_child_that_holds_all_that_the_host_can_is_pressed_to_settle() {
    let config = hourly_ticks().with("topology.max.spout.pending", 200);
    let chain = Chain::scripted(config.with_message_timeout(DEADLINE), ON_THIRD_TICK);
    chain.send_many(130, &format!("hold() #{}", "x".repeat(1 << 20)));
    // Input never ends and no tick is due.
    eventually("some are released", || chain.sink.sum() > 0);
    assert_eq!(chain.sink.firsts(), [128.into()]);
}
