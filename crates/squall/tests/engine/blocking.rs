//! User code that blocks, and topologies that have nothing to do.

use std::sync::mpsc;
use std::thread::sleep;
use std::time::Instant;

use squall::{AckHandler, BasicOutputCollector, Component, Config, FailReason, Failure, Next};
use squall::{Spout, SpoutOutputCollector, TopologyBuilder, TopologyContext, Tuple};

use crate::fixtures::*;

#[test]
fn sixteen_bolts_block_at_once_on_two_threads_while_a_fast_branch_flows() {
    let (mut builder, _) = Numbers::new(0..48).topology();
    let ((latch, release), (blocked, enter)) = (Latch::pair(), Tally::pair());
    // Later rounds meet the scheduler when it already knows these executors to be slow.
    let blocker = move |_: &Tuple, _: &mut BasicOutputCollector| {
        let round = enter.bump() / 16;
        enter.wait_for(16 * (round + 1));
        release.wait();
        Ok(())
    };
    builder.set_fn_bolt("blocker", blocker, 16).shuffle_grouping("numbers");
    let fast = builder.set_feed("fast", ["n"]);
    builder.set_fn_bolt("sink", |_, _| Ok(()), 1).shuffle_grouping("fast");
    let run = start(Config::new(), builder);

    blocked.wait_for(16);
    for n in 0..50 {
        assert_eq!(fast.send((n,)).unwrap().wait_timeout(DEADLINE), Some(Ok(())));
    }
    latch.open();
    fast.close();
    assert!(run.completion().is_exact());
}

#[test]
fn what_a_spout_emits_arrives_while_it_is_blocked_in_the_same_call() {
    let (seen, watch) = Log::pair();
    let mut builder = TopologyBuilder::new();
    let reader = spout_fn(move |out| {
        // The pauses are long enough for the engine to stop watching the call.
        for n in 0..3 {
            out.emit((n,), None)?;
            watch.wait_for(n + 1);
            sleep(ms(30));
        }
        Ok(Next::Done)
    });
    builder.set_spout("reader", reader, 1);
    builder.set_fn_bolt("sink", sink(&seen), 1).shuffle_grouping("reader");
    assert!(Running::on_threads(1, Config::new(), builder).completion().is_exact());
    assert_eq!(seen.all(), [0, 1, 2]);
}

#[test]
fn what_a_fast_bolt_emitted_and_acked_arrives_when_it_suddenly_blocks() {
    let (mut builder, verdicts) = Numbers::new(0..5000).topology();
    let (seen, acked) = (Log::default(), verdicts.acked.clone());
    let bolt = Scripted::new(move |(), input, out| {
        let n: i64 = input.get("n")?;
        out.emit(&input, (n,))?;
        out.ack(input);
        if n == 4999 {
            acked.wait_for(5000);
        }
        Ok(())
    });
    builder.set_bolt("bolt", bolt.factory(), 1).shuffle_grouping("numbers");
    builder.set_fn_bolt("sink", sink(&seen), 1).shuffle_grouping("bolt");
    assert!(Running::on_threads(1, Config::new(), builder).completion().is_exact());
    assert_eq!(seen.all(), Vec::from_iter(0..5000));
}

/// Emits three tuples, and blocks in that call until its handler has had their verdicts.
struct BlockedReader(Verdicts);

impl Component for BlockedReader {}

impl Spout for BlockedReader {
    type MessageId = i64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
        if self.0.emitted.bump() == 0 {
            (0..3).try_for_each(|n| out.emit((n,), n))?;
            eventually(|| self.0.acked.len() + self.0.failed.len() == 3);
        }
        Ok(Next::Done)
    }

    fn ack_handler(&mut self) -> Option<Box<dyn AckHandler<i64>>> {
        Some(Box::new(self.0.clone()))
    }
}

impl AckHandler<i64> for Verdicts {
    fn ack(&mut self, n: i64) -> Outcome {
        self.acked.push(n);
        Ok(())
    }

    fn fail(&mut self, n: i64, reason: &FailReason) -> Outcome {
        self.failed.push((n, reason.clone()));
        Ok(())
    }
}

#[test]
fn an_ack_handler_hears_acks_fails_and_timeouts_while_next_tuple_is_blocked() {
    use squall::FailKind::{Failed, TimedOut};
    let (mut builder, verdicts) = (TopologyBuilder::new(), Verdicts::default());
    let shared = verdicts.clone();
    builder.set_spout("reader", move || BlockedReader(shared.clone()), 1).output_fields(["n"]);
    let judge = Holder::new(|held, input, out| {
        match input.get("n")? {
            0 => out.ack(input),
            1 => out.fail(input, Failure::quiet("no")),
            _ => held.push(input.hold()),
        }
        Ok(())
    });
    builder.set_bolt("judge", judge.factory(), 1).shuffle_grouping("reader");
    let counts = complete(Config::new().with_message_timeout(ms(1000)), builder).counts();

    assert_eq!(verdicts.acked.all(), [0]);
    assert_eq!(verdicts.fail_kinds(), [(1, Failed), (2, TimedOut)]);
    assert_eq!((counts.acked, counts.failed, counts.restarts), (1, 2, 0));
}

#[test]
fn an_ack_handler_hears_that_a_kill_stopped_the_trees_of_its_blocked_spout() {
    let (mut builder, verdicts) = (TopologyBuilder::new(), Verdicts::default());
    let shared = verdicts.clone();
    builder.set_spout("reader", move || BlockedReader(shared.clone()), 1).output_fields(["n"]);
    builder.set_bolt("hoard", Holder::holding().factory(), 1).shuffle_grouping("reader");
    let run = start(Config::new(), builder);
    eventually(|| run.counts().executed == 3);

    assert_eq!(run.kill(ms(10)).unwrap().counts().failed, 3);
    assert_eq!(verdicts.fail_kinds(), [0, 1, 2].map(|n| (n, squall::FailKind::Stopped)));
}

#[test]
fn an_idle_topology_of_500_executors_polls_rarely_and_when_inactive_never() {
    let (mut builder, (polls, poll)) = (TopologyBuilder::new(), Tally::pair());
    let idle = spout_fn(move |_| {
        poll.bump();
        Ok(Next::Idle)
    });
    builder.set_spout("idle", idle, 1);
    let feed = builder.set_feed("feed", ["n"]);
    builder.set_fn_bolt("sink", |_, _| Ok(()), 498).all_grouping("idle").all_grouping("feed");
    let run = start(Config::new(), builder);

    // Half a second of idleness brings the wait to its longest, 64 ms.
    polls.wait_for(1);
    sleep(ms(700));
    let (before, began) = (polls.get(), Instant::now());
    polls.wait_for(before + 6);
    assert!(began.elapsed() >= ms(3 * 64));

    run.deactivate().unwrap();
    sleep(ms(100));
    let (before, receipt) = (polls.get(), feed.send((1,)).unwrap());
    assert_eq!(receipt.wait_timeout(ms(200)), None);
    assert!(polls.get() <= before + 1, "only a call that had begun may end");
    assert_eq!(run.counts().executed, 0);

    run.activate().unwrap();
    assert_eq!(receipt.wait_timeout(DEADLINE), Some(Ok(())));
}

#[test]
fn a_waiting_spout_is_called_only_when_its_waker_is_woken() {
    let (mut builder, (calls, call)) = (TopologyBuilder::new(), Tally::pair());
    let waiting = spout_fn(move |_| Ok(if call.bump() == 0 { Next::Wait } else { Next::Done }));
    let (sender, wakers) = mpsc::channel();
    let factory = move |context: &TopologyContext| -> Result<_, Failure> {
        sender.send(context.waker())?;
        Ok(waiting())
    };
    builder.set_spout("waiting", factory, 1);
    let run = start(Config::new(), builder);

    assert_eq!(plateau(|| calls.get()), 1);
    wakers.recv_timeout(DEADLINE).unwrap().wake();
    run.completion();
    assert_eq!(calls.get(), 2);
}

#[test]
fn a_spout_that_asks_for_a_pause_gets_it() {
    let (mut builder, (calls, call)) = (TopologyBuilder::new(), Log::pair());
    let paced = spout_fn(move |out| {
        call.push(Instant::now());
        out.emit((0,), 0)?;
        Ok(if call.len() < 3 { Next::After(ms(40)) } else { Next::Done })
    });
    builder.set_spout("paced", paced, 1);
    complete(Config::new(), builder);
    assert_eq!(calls.len(), 3);
    assert!(calls.all().windows(2).all(|pair| pair[1] - pair[0] >= ms(40)));
}
