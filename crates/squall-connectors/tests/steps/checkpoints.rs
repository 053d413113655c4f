//! What the steps keep through crashes.

use std::time::Duration;

use squall::testing::Simulation;
use squall::*;
use squall_connectors::*;

use crate::fixtures::{Kept, assert_mentions, keep};

const RECORDS: i64 = 120;

/// A syslog of one line for each second around midnight of the new year.
#[derive(Default)]
struct Log(i64);

impl Component for Log {}

impl Spout for Log {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        if self.0 == RECORDS {
            return Ok(Next::Done);
        }
        let minute = if self.0 < 60 { "Dec 31 23:59" } else { "Jan  1 00:00" };
        out.emit((format!("{minute}:{:02}", self.0 % 60), self.0 % 2, self.0), None)?;
        self.0 += 1;
        Ok(Next::After(Duration::from_millis(100)))
    }

    fn state(&mut self, state: &mut State) {
        state.value("line", &mut self.0);
    }
}

fn submit(
    simulation: &mut Simulation,
    step: impl Step,
    tasks: usize,
    kept: &Kept,
) -> TopologyHandle {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("log", Log::default, 1).output_fields(["t", "k", "n"]);
    let parse = Compute::new().field("t", "t | timestamp('syslog', year=1969)");
    builder.set_step("parse", parse, 1, "log", Grouping::Shuffle).unwrap();
    builder.set_step("step", step, tasks, "parse", Grouping::Shuffle).unwrap();
    keep(&mut builder, "out", kept).shuffle_grouping("step");
    simulation
        .submit("t", Config::new().with_checkpoints("state"), builder.create_topology().unwrap())
        .unwrap()
}

/// Crashes twice, the second time in January, and resumes with more tasks each time.
fn through_crashes(step: impl Step + Clone) -> Vec<Values> {
    let (mut simulation, kept) = (Simulation::new(1), Kept::default());
    for tasks in 1..=2 {
        let topology = submit(&mut simulation, step.clone(), tasks, &kept);
        simulation.run_for(Duration::from_millis(4500));
        assert!(topology.counts().checkpoints > 0, "{:?}", topology.errors());
        simulation.crash_process();
    }
    let topology = submit(&mut simulation, step, 3, &kept);
    simulation.run(&topology).unwrap();
    assert!(topology.counts_of("log").unwrap().emitted < 60, "it began again too early");
    let mut rows = kept.lock().unwrap().clone();
    rows.sort_by_key(|row| format!("{row:?}"));
    rows
}

fn totals() -> Aggregate {
    let step = Aggregate::new().by(["k"]).field("sum", "sum(n)").field("kinds", "distinct(n % 6)");
    step.field("first", "min(t)").field("last", "max(t)")
}

#[test]
fn running_totals_and_the_year_of_a_log_survive() {
    let expected = [values![0, 3540, 3, -60_000, 58_000], values![1, 3600, 3, -59_000, 59_000]];
    assert_eq!(through_crashes(totals()), expected);
}

#[test]
fn open_windows_survive() {
    let rows = through_crashes(totals().session(Duration::from_secs(5)).time("t"));
    assert_eq!(rows[0], values![0, -60_000, 63_000, 3540, 3, -60_000, 58_000, 62_999]);
    assert_eq!(rows.len(), 2);
}

#[test]
fn rankings_survive() {
    let rows = through_crashes(TopN::new(2, "n").ascending(true));
    assert_eq!(rows, [values![-59_000, 1, 1, 2], values![-60_000, 0, 0, 1]]);
}

#[test]
fn totals_are_not_continued_under_other_functions() {
    let (mut simulation, kept) = (Simulation::new(1), Kept::default());
    submit(&mut simulation, Aggregate::new().field("x", "min(n)"), 1, &kept);
    simulation.run_for(Duration::from_secs(3));
    simulation.crash_process();
    let topology = submit(&mut simulation, Aggregate::new().field("x", "max(n)"), 1, &kept);
    assert_mentions(simulation.run(&topology).unwrap_err().to_string(), "settings-v1");
}
