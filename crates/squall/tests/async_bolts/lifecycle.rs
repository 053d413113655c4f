//! `prepare`, `finish` and `cleanup`, and kills with calls in flight.

use std::time::Duration;

use squall::testing::{Simulation, for_each_seed};
use squall::{AsyncBolt, AsyncOutputCollector, Component, Config, Ending, Failure};
use squall::{TopologyBuilder, TopologyContext, Tuple};

use crate::fixtures::*;

/// Logs its calls. The first calls of the method `flaky` give the failures of `failure`.
#[derive(Clone)]
struct Diary {
    calls: Log<&'static str>,
    flaky: (&'static str, usize),
    failure: fn(&'static str) -> Failure,
}

impl Diary {
    fn failing(method: &'static str, times: usize, failure: fn(&'static str) -> Failure) -> Self {
        Self { calls: Log::new(), flaky: (method, times), failure }
    }

    fn note(&self, method: &'static str) -> Result<(), Failure> {
        tokio::runtime::Handle::try_current()?;
        self.calls.push(method);
        let made = self.calls.all().iter().filter(|call| **call == method).count();
        if method == self.flaky.0 && made <= self.flaky.1 {
            return Err((self.failure)("not now"));
        }
        Ok(())
    }

    /// Gives what the bolt emitted.
    fn run(&self, simulation: &mut Simulation, config: Config) -> squall::Result<Vec<i64>> {
        let (mut builder, diary) = (TopologyBuilder::new(), self.clone());
        builder.set_spout("numbers", Numbers::below(2).factory(), 1);
        builder
            .set_async_bolt("service", move || diary.clone(), 1)
            .output_fields(["n"])
            .shuffle_grouping("numbers");
        let seen = add_sink(&mut builder);
        run(simulation, config, builder).map(|_| seen.all())
    }
}

impl Component for Diary {}

impl AsyncBolt for Diary {
    async fn prepare(&mut self, _: &TopologyContext) -> Result<(), Failure> {
        tokio::spawn(async {}).await?;
        self.note("prepare")
    }

    async fn execute(&self, _: &Tuple, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
        out.sleep(SECOND).await;
        self.note("execute")
    }

    async fn finish(&self, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
        out.sleep(10 * MS).await;
        out.emit((42,))?;
        self.note("finish")
    }

    async fn cleanup(&self) -> Result<(), Failure> {
        self.note("cleanup")
    }
}

#[test]
fn finish_waits_for_calls_and_the_end_waits_for_finish() {
    for_each_seed(20, |simulation| {
        let configs = [
            Config::new(),
            Config::new().without_acking(),
            Config::new().with_checkpoints("memory"),
        ];
        for config in configs {
            let diary = Diary::failing("finish", 1, Failure::transient);
            assert_eq!(diary.run(simulation, config)?, [42]);
            let calls = ["prepare", "execute", "execute", "finish", "finish", "cleanup"];
            assert_eq!(diary.calls.all(), calls);
        }
        Ok(())
    });
}

#[test]
fn an_error_in_finish_restarts_the_task_which_finishes_again() {
    let diary = Diary::failing("finish", 1, Failure::new);
    assert_eq!(diary.run(&mut Simulation::new(0), Config::new()).unwrap(), [42]);
    assert_eq!(diary.calls.all()[3..], ["finish", "prepare", "finish", "cleanup"]);
}

#[test]
fn prepare_is_tried_again_only_after_a_transient_failure() {
    let patient = Diary::failing("prepare", 3, Failure::transient);
    patient.run(&mut Simulation::new(0), Config::new()).unwrap();
    assert_eq!(patient.calls.all()[..5], ["prepare", "prepare", "prepare", "prepare", "execute"]);

    let broken = Diary::failing("prepare", 1, Failure::new);
    let error = broken.run(&mut Simulation::new(0), Config::new()).unwrap_err();
    assert!(error.to_string().contains("could not start: not now"), "{error}");
}

#[test]
fn a_prepare_that_never_returns_is_given_up() {
    struct Hangs;

    impl Component for Hangs {}

    impl AsyncBolt for Hangs {
        async fn prepare(&mut self, _: &TopologyContext) -> Result<(), Failure> {
            std::future::pending().await
        }

        async fn execute(&self, _: &Tuple, _: &mut AsyncOutputCollector) -> Result<(), Failure> {
            Ok(())
        }

        fn timeout(&self) -> Option<Duration> {
            Some(20 * MS)
        }
    }

    let mut builder = TopologyBuilder::new();
    builder.set_spout("numbers", Numbers::below(1).factory(), 1);
    builder.set_async_bolt("hangs", || Hangs, 1).shuffle_grouping("numbers");
    let error = run(&mut Simulation::new(0), Config::new(), builder).unwrap_err();
    assert!(error.to_string().contains("prepare did not return within 20ms"), "{error}");
}

#[test]
fn a_kill_waits_for_calls_in_flight_until_its_deadline() {
    for (wait, ending, acked) in [(20, Ending::Drained, 4), (2, Ending::CutShort, 0)] {
        let mut simulation = Simulation::new(0);
        let (builder, _) = pipeline(&Numbers::below(4), &Service::taking(|_| 10 * SECOND));
        let topology = builder.create_topology().unwrap();
        let topology = simulation.submit("test", Config::new(), topology).unwrap();
        simulation.run_for(SECOND);
        let completion = simulation.kill(&topology, wait * SECOND).unwrap();
        assert_eq!((completion.ending(), completion.counts().acked), (ending, acked));
        assert_eq!(completion.counts().errors, 0);
    }
}

#[tokio::test]
async fn a_simulation_can_run_inside_an_async_test() {
    let diary = Diary::failing("none", 0, Failure::new);
    assert_eq!(diary.run(&mut Simulation::new(0), Config::new()).unwrap(), [42]);
}
