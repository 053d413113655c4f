//! Tick tuples.

use std::time::Instant;

use squall::{BasicOutputCollector, Config, SYSTEM_COMPONENT, TICK_STREAM, TaskId};
use squall::{TopologyBuilder, Tuple};

use crate::fixtures::*;

#[test]
fn each_task_of_a_bolt_that_asks_gets_untracked_ticks_even_while_inactive() {
    let (mut builder, ticks) = (TopologyBuilder::new(), Log::default());
    let _feed = builder.set_feed("feed", ["n"]);
    builder
        .set_bolt("clock", Scripted::handing_to(&ticks).factory(), 1)
        .tasks(2)
        .tick_every(ms(20));
    builder.set_fn_bolt("other", relay, 1).shuffle_grouping("feed");
    let began = Instant::now();
    let run = start(Config::new(), builder);
    run.deactivate().unwrap();

    ticks.wait_for(10);
    assert!(began.elapsed() >= 5 * ms(20));
    let ticks = ticks.take();
    for (tick, _) in &ticks {
        assert!(tick.is_tick() && tick.message_id().is_empty());
        assert_eq!(
            (tick.source_component(), tick.source_task()),
            (SYSTEM_COMPONENT, TaskId::SYSTEM)
        );
        assert_eq!(tick.source_stream_id(), TICK_STREAM);
        assert_eq!(tick.get::<f64>("rate_secs").unwrap(), 0.02);
    }
    assert!([1, 2].iter().all(|id| ticks.iter().any(|(tick, _)| tick.target_task().get() == *id)));
    assert_eq!(run.counts_of("other").unwrap().executed, 0);
}

#[test]
fn ticks_go_on_after_the_spout_is_done_while_a_bolt_needs_them_to_ack() {
    let (mut builder, verdicts) = Numbers::new(0..5).topology();
    let one_per_tick = Holder::new(|held, input, out| {
        match input.is_tick() {
            true => held.pop().into_iter().for_each(|tuple| out.ack(tuple)),
            false => held.push(input.hold()),
        }
        Ok(())
    });
    builder
        .set_bolt("drip", one_per_tick.factory(), 1)
        .config(Config::new().with("topology.tick.tuple.freq.ms", 5))
        .shuffle_grouping("numbers");
    assert!(complete(Config::new(), builder).is_exact());
    assert_eq!(verdicts.acked.len(), 5);
}

#[test]
fn ticks_faster_than_the_bolt_neither_starve_its_input_nor_keep_the_run_alive() {
    let (mut builder, _) = Numbers::new(0..20).topology();
    let slow = |input: &Tuple, _: &mut BasicOutputCollector| {
        std::thread::sleep(ms(if input.is_tick() { 5 } else { 1 }));
        Ok(())
    };
    builder.set_fn_bolt("slow", slow, 1).tick_every(ms(1)).shuffle_grouping("numbers");
    assert_eq!(complete(Config::new(), builder).counts().acked, 20);
}
