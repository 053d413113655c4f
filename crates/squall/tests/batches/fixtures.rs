//! A batch bolt that follows a script, and records what it finishes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use squall::testing::Simulation;
use squall::*;

pub type Outcome = Result<(), Failure>;

pub const SECOND: Duration = Duration::from_secs(1);

/// A list that a test shares with its components.
#[derive(Clone, Default)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone + PartialEq> Log<T> {
    pub fn push(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }

    /// Records the entry, and says whether it is new.
    pub fn first_time(&self, entry: T) -> bool {
        let new = !self.all().contains(&entry);
        self.push(entry);
        new
    }
}

/// A call of a [`Scripted`] bolt, with the batch's id.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Execute(u64),
    Finish(u64),
}

/// Adds up value 0, and emits the sum. The script runs after each addition and each emit.
struct Scripted {
    sum: i64,
    script: Arc<dyn Fn(Call) -> Outcome + Send + Sync>,
    probe: Probe,
    _alive: Arc<()>,
}

/// What the instances of one scripted bolt have done.
#[derive(Clone, Default)]
pub struct Probe {
    /// The id and sum of each finish that succeeded.
    pub finished: Log<(u64, i64)>,
    instances: Arc<Mutex<Arc<()>>>,
}

impl Probe {
    pub fn live_instances(&self) -> usize {
        Arc::strong_count(&self.instances.lock().unwrap()) - 1
    }

    pub fn add<'a>(
        &self,
        builder: &'a mut TopologyBuilder,
        id: &str,
        tasks: usize,
        script: impl Fn(Call) -> Outcome + Send + Sync + 'static,
    ) -> BoltDeclarer<'a> {
        let (probe, script) = (self.clone(), Arc::new(script));
        let factory = move || Scripted {
            sum: 0,
            script: script.clone(),
            probe: probe.clone(),
            _alive: probe.instances.lock().unwrap().clone(),
        };
        builder.set_batch_bolt(id, factory, tasks).output_fields(["n"])
    }
}

impl Component for Scripted {}

impl BatchBolt for Scripted {
    fn execute(&mut self, input: &Tuple, out: &mut BatchOutputCollector) -> Outcome {
        assert_eq!(input.batch_id(), Some(out.batch_id()));
        self.sum += input.get::<i64>(0)?;
        (self.script)(Call::Execute(out.batch_id()))
    }

    fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Outcome {
        out.emit((self.sum,))?;
        (self.script)(Call::Finish(out.batch_id()))?;
        self.probe.finished.push((out.batch_id(), self.sum));
        Ok(())
    }
}

pub fn fine(_: Call) -> Outcome {
    Ok(())
}

/// A script that gives `failure` the first time that `call` is made.
pub fn once_at(call: Call, failure: fn() -> Failure) -> impl Fn(Call) -> Outcome {
    let calls = Log::default();
    move |made| if made == call && calls.first_time(true) { Err(failure()) } else { Ok(()) }
}

/// A simulation in which the topology has been submitted.
pub fn simulate(builder: TopologyBuilder, config: Config) -> Result<(Simulation, TopologyHandle)> {
    let mut simulation = Simulation::new(1);
    let topology = simulation.submit("t", config, builder.create_topology()?)?;
    Ok((simulation, topology))
}

pub fn verdict(receipt: &Receipt) -> Option<Result<(), FailKind>> {
    Some(receipt.wait_timeout(Duration::ZERO)?.map_err(|reason| reason.kind()))
}
