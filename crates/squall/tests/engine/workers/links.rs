//! Flow control, groupings and markers over the links between workers.

use std::collections::BTreeSet;
use std::time::Duration;

use squall::testing::{Faults, Simulation, for_each_seed};
use squall::{BasicOutputCollector, Bolt, Component, Config, FailKind, Failure, Input};
use squall::{LocalCluster, OutputCollector, TopologyBuilder, TopologyContext, Tuple, Value};
use squall::{Watermark, Watermarks};

use crate::fixtures::{DEADLINE, Latch, Log, Numbers, Outcome, Tally, assert_mentions, ms, relay};

const MINUTE: Duration = Duration::from_secs(60);

fn over_tcp(workers: usize, config: Config, builder: TopologyBuilder) -> squall::Completion {
    let cluster = LocalCluster::new().unwrap().with_workers(workers);
    let topology = cluster.submit("test", config, builder.create_topology().unwrap()).unwrap();
    topology.wait_timeout(DEADLINE).expect("it has not ended").unwrap()
}

#[test]
fn a_spout_held_back_by_a_remote_bolt_runs_again_once_its_worker_is_replaced() -> Outcome {
    let mut builder = TopologyBuilder::new();
    let verdicts = Numbers::new(0..5000).replaying().add_as("numbers", &mut builder);
    let (mended, is_mended) = Latch::pair();
    let stall = move |_: &Tuple, _: &mut BasicOutputCollector| match is_mended.is_open() {
        true => Ok(()),
        false => Err(Failure::transient("overloaded")),
    };
    builder.set_fn_bolt("sink", stall, 1).shuffle_grouping("numbers");
    let mut simulation = Simulation::new(1);
    simulation.set_workers(2);
    let config = Config::new().with_queue_bytes(1024).with_max_spout_pending(1000);
    let topology = simulation.submit("t", config, builder.create_topology()?)?;

    simulation.run_for(2 * MINUTE);
    assert!((1..200).contains(&verdicts.emitted.get()), "credit bounds what is under way");
    assert_eq!(verdicts.failed.len(), 0, "a remote pause keeps trees from timing out");
    simulation.crash_worker(&topology, 1);
    mended.open();
    simulation.run_for(ms(5000));

    assert_eq!(verdicts.acked.sorted(), Vec::from_iter(0..5000));
    let (_, reason) = &verdicts.failed.all()[0];
    assert_eq!(reason.kind(), FailKind::Disconnected);
    assert_mentions(reason, &["worker 0 lost its link to worker 1"]);
    Ok(())
}

#[test]
fn the_none_grouping_moves_load_from_a_slow_local_task_to_idle_remote_ones() {
    let mut builder = TopologyBuilder::new();
    Numbers::new(0..5000).add_as("numbers", &mut builder);
    let (slow_calls, tally) = Tally::pair();
    struct Sink(Option<Tally>);
    impl Component for Sink {}
    impl Bolt for Sink {
        fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Outcome {
            if let Some(tally) = &self.0 {
                tally.bump();
                std::thread::sleep(ms(20));
            }
            out.ack(input);
            Ok(())
        }
    }
    let sink = move |context: &TopologyContext| -> Result<_, Failure> {
        Ok(Sink((context.task_index() == 0).then(|| tally.clone())))
    };
    builder.set_bolt("sink", sink, 10).none_grouping("numbers");
    let config = Config::new().with_max_spout_pending(100);
    assert_eq!(over_tcp(10, config, builder).counts().acked, 5000);
    assert!(slow_calls.get() < 250, "{} of an even share of 500", slow_calls.get());
}

#[test]
fn local_or_shuffle_keeps_tuples_in_their_worker() {
    let mut builder = TopologyBuilder::new();
    Numbers::new(0..300).add_as("numbers", &mut builder);
    let (pairs, log) = Log::pair();
    let sink = move |input: &Tuple, _: &mut BasicOutputCollector| {
        log.push((input.source_task(), input.target_task()));
        Ok(())
    };
    builder.set_fn_bolt("relay", relay, 3).output_fields(["n"]).shuffle_grouping("numbers");
    builder.set_fn_bolt("sink", sink, 6).local_or_shuffle_grouping("relay");
    over_tcp(3, Config::new(), builder);
    let pairs: BTreeSet<_> = pairs.all().iter().map(|(from, to)| (from.get(), to.get())).collect();
    assert_eq!(pairs, [(2, 5), (2, 8), (3, 6), (3, 9), (4, 7), (4, 10)].into());
}

#[test]
fn a_task_that_kills_its_topology_drains_every_worker() {
    let mut builder = TopologyBuilder::new();
    Numbers::endless().add_as("numbers", &mut builder);
    struct Quitter(TopologyContext);
    impl Component for Quitter {}
    impl squall::BasicBolt for Quitter {
        fn execute(&mut self, _: &Tuple, _: &mut BasicOutputCollector) -> Outcome {
            self.0.kill_topology();
            Ok(())
        }
    }
    let quitter =
        |context: &TopologyContext| -> Result<_, Failure> { Ok(Quitter(context.clone())) };
    builder.set_basic_bolt("quitter", quitter, 1).shuffle_grouping("numbers");
    assert_eq!(over_tcp(2, Config::new(), builder).ending(), squall::Ending::Drained);
}

#[test]
fn values_of_every_kind_and_size_cross_unchanged() -> Outcome {
    let nested =
        Value::Map([("ключ".to_owned(), Value::List(vec![Value::Null, 1.5.into()]))].into());
    let values =
        [true.into(), i64::MIN.into(), "größe".into(), nested, Value::Bytes(vec![0xff; 9 << 20])];
    let mut builder = TopologyBuilder::new();
    let (feed, (arrived, log)) = (builder.set_feed("feed", ["value"]), Log::pair());
    let sink = move |input: &Tuple, _: &mut BasicOutputCollector| {
        log.push(input.value(0)?.to_value());
        Ok(())
    };
    builder.set_fn_bolt("sink", sink, 1).shuffle_grouping("feed");
    values.iter().try_for_each(|value| feed.send((value,)).map(drop))?;
    feed.close();
    assert!(over_tcp(2, Config::new(), builder).is_exact());
    assert!(arrived.all() == values);
    Ok(())
}

#[test]
fn a_worker_that_missed_a_watermark_is_told_it_again() {
    struct Watch(Log<Option<i64>>);
    impl Component for Watch {}
    impl Bolt for Watch {
        fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Outcome {
            out.ack(input);
            Ok(())
        }

        fn on_watermark(&mut self, watermark: Watermark, _: &mut OutputCollector) -> Outcome {
            self.0.push(watermark.time());
            Ok(())
        }
    }
    for_each_seed(20, |simulation| {
        let mut builder = TopologyBuilder::new();
        let timed = Watermarks::from_field("time");
        let feed = builder.set_feed_with("feed", ["time"], |spout| spout.watermarks(timed));
        let (heard, log) = Log::pair();
        builder.set_bolt("watch", move || Watch(log.clone()), 1).shuffle_grouping("feed");
        simulation.set_workers(2);
        let topology = simulation.submit("t", Config::new(), builder.create_topology()?)?;
        simulation.run_for(ms(100));
        simulation.set_faults(Faults::none().disconnects(1.0));
        feed.send((7,))?;
        simulation.run_for(ms(100));
        simulation.set_faults(Faults::none());
        simulation.run_for(ms(1000));
        assert_eq!(heard.take(), [Some(7)]);

        simulation.crash_worker(&topology, 1);
        simulation.run_for(ms(1000));
        assert_eq!(heard.take(), [Some(7)]);
        Ok(())
    });
}
