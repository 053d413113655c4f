//! The tester with async bolts, on the virtual clock and on tokio's.

use std::task::Poll;
use std::time::Duration;

use squall::testing::BoltTester;
use squall::{AsyncBolt, AsyncOutputCollector, Component, ErrorKind, Failure, Tuple, values};

const MS: Duration = Duration::from_millis(1);

struct Waits;

impl Component for Waits {}

impl AsyncBolt for Waits {
    async fn execute(&self, input: &Tuple, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
        let millis: i64 = input.get("millis")?;
        match input.get("clock")? {
            "engine" => out.sleep(MS * millis as u32).await,
            "tokio" => tokio::time::sleep(MS * millis as u32).await,
            _ => {
                std::future::poll_fn(|context| {
                    context.waker().wake_by_ref();
                    Poll::Pending
                })
                .await
            }
        }
        Ok(out.emit((millis,))?)
    }
}

fn tester() -> squall::Result<BoltTester> {
    BoltTester::new(["clock", "millis"], |b| {
        b.set_async_bolt("waits", || Waits, 1).output_fields(["millis"])
    })
}

#[test]
fn calls_end_as_virtual_time_passes() -> squall::Result<()> {
    let mut tester = tester()?;
    tester.send(("engine", 5000))?;
    tester.send(("engine", 1000))?;
    tester.advance(1000 * MS)?;
    assert_eq!((tester.take_values(), tester.held()), (vec![values![1000]], vec![0]));
    tester.advance(4000 * MS)?;
    assert_eq!(tester.take_emitted()[0].anchors(), [0]);
    Ok(())
}

#[test]
fn calls_that_use_tokio_can_be_waited_for() -> squall::Result<()> {
    let mut tester = tester()?;
    tester.send(("tokio", 20))?;
    tester.wait_until_settled(60_000 * MS)?;
    assert_eq!(tester.take_values(), [values![20]]);
    Ok(())
}

#[test]
fn a_call_that_spins_is_an_error_and_not_a_hang() -> squall::Result<()> {
    assert_eq!(tester()?.send(("none", 0)).unwrap_err().kind(), ErrorKind::Stuck);
    Ok(())
}

#[test]
fn ticks_are_skipped_while_the_last_is_in_flight() -> squall::Result<()> {
    struct SlowTicks;

    impl Component for SlowTicks {}

    impl AsyncBolt for SlowTicks {
        async fn execute(&self, _: &Tuple, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
            let began = out.processing_time() % 1000;
            out.sleep(25 * MS).await;
            Ok(out.emit((began,))?)
        }
    }

    let mut tester = BoltTester::new(["n"], |b| {
        b.set_async_bolt("slow", || SlowTicks, 1).output_fields(["began"]).tick_every(10 * MS)
    })?;
    tester.advance(100 * MS)?;
    assert_eq!(tester.take_values(), [values![10], values![40], values![70]]);
    Ok(())
}
