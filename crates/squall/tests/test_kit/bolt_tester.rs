//! The tester with plain, basic, batch and windowed bolts.

use std::sync::mpsc;
use std::time::Duration;

use squall::testing::BoltTester;
use squall::{BasicOutputCollector, BatchBolt, BatchOutputCollector, Bolt, Component, Config};
use squall::{ErrorKind, FailKind, Failure, HeldTuple, Input, OutputCollector, TimeDomain, Timer};
use squall::{OutputFieldsDeclarer, TopologyContext, Tuple, Unanchored, Watermark, values};

const SECOND: Duration = Duration::from_secs(1);

fn invert(input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
    match input.get::<i64>("n")? {
        -1 => Err(Failure::fatal("beyond repair")),
        0 => Err("zero has no inverse".into()),
        13 => panic!("unlucky"),
        n => Ok(out.emit((1.0 / n as f64,))?),
    }
}

fn inverter() -> BoltTester {
    BoltTester::new(["n"], |b| b.set_fn_bolt("invert", invert, 3).output_fields(["x"])).unwrap()
}

/// Holds tuples until a tick or `finish`, and then emits their number. Passes on timers and
/// watermarks as notes.
#[derive(Default)]
struct Groups(Vec<HeldTuple>);

impl Component for Groups {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["size"]);
        declarer.declare_stream("notes", ["what", "time"]);
    }
}

impl Bolt for Groups {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        if input.is_tick() {
            return self.finish(out);
        }
        if let Ok(time) = input.get::<i64>("time") {
            out.set_timer("key", TimeDomain::Event, time)?;
        }
        self.0.push(input.hold());
        Ok(())
    }

    fn on_timer(&mut self, timer: &Timer, out: &mut OutputCollector) -> Result<(), Failure> {
        Ok(out.emit_to("notes", Unanchored, ("timer", timer.time()))?)
    }

    fn on_watermark(&mut self, mark: Watermark, out: &mut OutputCollector) -> Result<(), Failure> {
        Ok(out.emit_to("notes", Unanchored, ("watermark", mark.time()))?)
    }

    fn finish(&mut self, out: &mut OutputCollector) -> Result<(), Failure> {
        out.emit(&self.0, (self.0.len(),))?;
        self.0.drain(..).for_each(|tuple| out.ack(tuple));
        Ok(())
    }
}

#[test]
fn it_shows_emits_acks_and_the_reasons_of_failures() -> squall::Result<()> {
    let mut tester = inverter();
    assert_eq!([tester.send((2,))?, tester.send((0,))?, tester.send((4,))?], [0, 1, 2]);
    assert_eq!(tester.take_values(), [values![0.5], values![0.25]]);
    assert_eq!(tester.take_values(), []);
    assert_eq!((tester.acked(), tester.held()), (vec![0, 2], vec![]));
    let [(1, reason)] = &tester.failed()[..] else { panic!("{tester:?}") };
    assert_eq!((reason.component(), reason.message()), (Some("invert"), "zero has no inverse"));
    assert_eq!(tester.errors()[0].message(), "zero has no inverse");
    Ok(())
}

#[test]
fn a_panic_fails_its_input_and_the_restart_takes_virtual_time() -> squall::Result<()> {
    let mut tester = inverter();
    tester.send((13,))?;
    tester.send((2,))?;
    assert_eq!((tester.failed()[0].1.kind(), tester.held()), (FailKind::Panicked, vec![1]));
    tester.advance(SECOND)?;
    assert_eq!(tester.acked(), [1]);
    Ok(())
}

#[test]
fn mistakes_and_fatal_failures_are_errors() {
    let complaint = |result: squall::Result<usize>| result.unwrap_err().to_string();
    assert!(complaint(inverter().send((-1,))).contains("beyond repair"));
    assert!(complaint(inverter().send((1, 2))).contains("emitted 2 values"));
    assert!(complaint(inverter().send_on("other", (1,))).contains("not among the inputs"));
    let mut finished = inverter();
    finished.finish().unwrap();
    assert!(complaint(finished.send((1,))).contains("after finish"));

    let broken = |_: &TopologyContext| Err::<Groups, _>(Failure::new("no database"));
    let error = BoltTester::new(["n"], |b| b.set_bolt("groups", broken, 1)).unwrap_err();
    assert!(error.to_string().contains("could not start: no database"), "{error}");
    let without_inputs =
        BoltTester::with_inputs([], Config::new(), |b| b.set_bolt("groups", Groups::default, 1));
    assert_eq!(without_inputs.unwrap_err().kind(), ErrorKind::InvalidTopology);
}

#[test]
fn ticks_come_exactly_on_time_and_anchors_name_the_inputs() -> squall::Result<()> {
    let mut tester =
        BoltTester::new(["n"], |b| b.set_bolt("groups", Groups::default, 1).tick_every(SECOND))?;
    for n in 0..2000 {
        tester.send((n,))?;
    }
    tester.advance(SECOND - Duration::from_nanos(1))?;
    assert_eq!((tester.take_values(), tester.held().len()), (vec![], 2000));
    tester.advance(Duration::from_nanos(1))?;
    assert_eq!((tester.take_values(), tester.acked().len()), (vec![values![2000]], 2000));

    let last = [tester.send((1,))?, tester.send((2,))?];
    tester.finish()?;
    let [group] = &tester.take_emitted()[..] else { panic!() };
    assert_eq!(
        (group.stream(), group.values(), group.anchors()),
        ("default", &values![2], &last[..])
    );
    assert!(tester.held().is_empty());
    Ok(())
}

#[test]
fn a_tuple_that_is_held_too_long_times_out() -> squall::Result<()> {
    let mut tester = BoltTester::new(["n"], |b| b.set_bolt("groups", Groups::default, 1))?;
    tester.send((1,))?;
    tester.advance(29 * SECOND)?;
    assert_eq!(tester.held(), [0]);
    tester.advance(4 * SECOND)?;
    assert_eq!(tester.failed()[0].1.kind(), FailKind::TimedOut);
    Ok(())
}

#[test]
fn watermarks_fire_timers_with_inputs_from_several_components() -> squall::Result<()> {
    let inputs = [("clicks".into(), ["time"].into()), (("shop", "sales").into(), ["n"].into())];
    let mut tester = BoltTester::with_inputs(inputs, Config::new(), |b| {
        b.set_bolt("groups", Groups::default, 1)
    })?;
    tester.send_on("clicks", (100,))?;
    tester.send_on(("shop", "sales"), (7,))?;
    tester.watermark(99)?;
    assert_eq!(tester.take_values(), [values!["watermark", 99]]);
    tester.watermark(150)?;
    let notes = tester.take_emitted();
    assert_eq!(notes[0].values(), &values!["timer", 100]);
    assert!(notes.iter().all(|note| note.stream() == "notes" && note.anchors().is_empty()));
    tester.finish()?;
    assert_eq!(tester.take_emitted().last().unwrap().anchors(), [0, 1]);
    Ok(())
}

#[test]
fn batches_finish_whether_in_order_or_not() -> squall::Result<()> {
    #[derive(Default)]
    struct Sum(i64);

    impl Component for Sum {}

    impl BatchBolt for Sum {
        fn execute(&mut self, input: &Tuple, _: &mut BatchOutputCollector) -> Result<(), Failure> {
            self.0 += input.get::<i64>("n")?;
            Ok(())
        }

        fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure> {
            Ok(out.emit((self.0,))?)
        }
    }

    for in_order in [false, true] {
        let mut tester = BoltTester::new(["n"], |b| {
            let sum = b.set_batch_bolt("sum", Sum::default, 1).output_fields(["sum"]);
            if in_order { sum.finish_in_order() } else { sum }
        })?;
        tester.send_batch(1, [(1,), (2,)])?;
        tester.send_batch(2, [(10,)])?;
        let sums = tester.take_emitted();
        let sums: Vec<_> = sums.iter().map(|sum| (sum.values().clone(), sum.anchors())).collect();
        assert_eq!(sums, [(values![3], &[0][..]), (values![10], &[1][..])]);
        assert_eq!(tester.acked(), [0, 1]);
    }
    Ok(())
}

#[test]
fn it_can_wait_for_a_bolts_own_thread() -> squall::Result<()> {
    struct Delegate(mpsc::Sender<(HeldTuple, squall::CollectorHandle)>);

    impl Component for Delegate {}

    impl Bolt for Delegate {
        fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
            Ok(self.0.send((input.hold(), out.handle()))?)
        }
    }

    let (jobs, queue) = mpsc::channel();
    let mut tester =
        BoltTester::new(["n"], |b| b.set_bolt("delegate", move || Delegate(jobs.clone()), 1))?;
    tester.send((1,))?;
    let too_soon = tester.wait_until_settled(Duration::from_millis(5)).unwrap_err();
    assert_eq!(too_soon.kind(), ErrorKind::Stuck);
    std::thread::spawn(move || queue.recv().map(|(tuple, out)| out.ack(tuple)));
    tester.wait_until_settled(60 * SECOND)?;
    assert_eq!(tester.acked(), [0]);
    Ok(())
}

#[test]
fn windows_close_when_the_watermark_passes_them() -> squall::Result<()> {
    struct Count;

    impl Component for Count {}

    impl squall::WindowedBolt for Count {
        type Accumulator = i64;

        fn add(&mut self, count: &mut i64, _: &Tuple) -> Result<(), Failure> {
            *count += 1;
            Ok(())
        }

        fn emit(
            &mut self,
            window: &squall::Window,
            count: &i64,
            out: &mut squall::WindowOutputCollector,
        ) -> Result<(), Failure> {
            Ok(out.emit((window.start(), *count))?)
        }
    }

    let windows = squall::Windows::tumbling(SECOND).event_time("time");
    let mut tester = BoltTester::new(["time"], |b| {
        b.set_windowed_bolt("count", windows, || Count, 1).output_fields(["start", "count"])
    })?;
    for time in [100, 999, 1000] {
        tester.send((time,))?;
    }
    tester.watermark(1000)?;
    assert_eq!(tester.take_values(), [values![0, 2]]);
    assert_eq!((tester.acked(), tester.held()), (vec![0, 1], vec![2]));
    Ok(())
}
