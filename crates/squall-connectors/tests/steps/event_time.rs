//! Windows in the records' own time, with nothing said but the field.

use std::collections::BTreeMap;
use std::time::Duration;

use squall::testing::Simulation;
use squall::*;
use squall_connectors::*;

use crate::fixtures::{Chain, assert_mentions};

const SECOND: Duration = Duration::from_secs(1);

fn per_minute() -> Aggregate {
    Aggregate::new().window(60 * SECOND).time("t")
}

fn seconds(times: &[i64]) -> Vec<Values> {
    times.iter().map(|second| values![second * 1000]).collect()
}

#[test]
fn a_window_closes_once_the_lag_has_passed_and_later_records_are_dead_letters() {
    let mut live = Chain::new(["t"]).then(per_minute()).start(1);
    live.send(seconds(&[5, 70, 50, 89]));
    assert_eq!(live.outputs.rows(), []);
    live.send(seconds(&[90, 59]));
    assert_eq!(live.outputs.fields, ["window_start", "window_end", "count", "t"]);
    assert_eq!(live.outputs.rows(), [values![0, 60_000, 2, 59_999]]);
    let outputs = live.finish();
    assert_eq!(outputs.rows()[1..], [values![60_000, 120_000, 3, 119_999]]);
    assert_mentions(
        &outputs.errors()[0],
        "59000, is 1000 ms further behind the latest than max_lag",
    );
}

#[test]
fn the_last_window_closes_when_live_input_falls_silent() {
    let mut live = Chain::new(["t"]).then(per_minute()).start(1);
    live.send(seconds(&[5]));
    live.wait_ms(85_000);
    assert_eq!(live.outputs.rows(), []);
    live.wait_ms(10_000);
    assert_eq!(live.outputs.rows(), [values![0, 60_000, 1, 59_999]]);
}

#[test]
fn records_that_a_filter_drops_still_move_time_on() {
    let mut live = Chain::new(["t"]).then(Filter::new("t < 9000")).then(per_minute()).start(1);
    live.send(seconds(&[5, 100]));
    assert_eq!(live.outputs.rows().len(), 1);
}

#[test]
fn a_time_that_is_no_integer_is_a_dead_letter_of_the_aggregate() {
    let records = [values!["12:00"], values![Value::Null], values![1]];
    let outputs = Chain::new(["t"]).then(per_minute()).run(records);
    assert_eq!(outputs.rows(), [values![0, 60_000, 1, 59_999]]);
    assert_mentions(&outputs.errors()[0], r#"field "t" is the text "12:00", not a time"#);
    assert_mentions(&outputs.errors()[1], "| timestamp");
}

#[test]
fn sessions_merge_and_first_and_last_go_by_time() {
    let step = Aggregate::new()
        .session(10 * SECOND)
        .time("t")
        .field("a", "first(t)")
        .field("z", "last(t)")
        .field("n", "count");
    let rows = Chain::new(["t"]).then(step).run(seconds(&[18, 1, 9, 0, 40])).rows();
    assert_eq!(rows[0], values![0, 28_000, 0, 18_000, 4, 27_999]);
    assert_eq!(rows.len(), 2);
}

#[test]
fn parallel_tasks_and_windows_after_windows_make_nothing_late() {
    let records: Vec<(i64, i64)> = (0..600).map(|n| (n * 7, n * n % 5)).collect();
    let mut expected = BTreeMap::<i64, i64>::new();
    for (second, _) in &records {
        let ends = [1, 2].map(|later| (second / 30 + later) * 30_000);
        ends.iter()
            .for_each(|end| *expected.entry((end - 1) / 600_000 * 600_000).or_default() += 1);
    }
    for seed in 0..10 {
        let (topology, feed, outputs) = Chain::new(["t", "k"])
            .parallel(Compute::new().field("t", "t | timestamp('epoch')"), 3)
            .parallel(Filter::new("k >= 0"), 3)
            .parallel(per_minute().slide(30 * SECOND).by(["k"]).max_lag(Duration::ZERO), 2)
            .parallel(Filter::new("count > 0"), 2)
            .parallel(
                per_minute().window(600 * SECOND).max_lag(Duration::ZERO).field("n", "sum(count)"),
                2,
            )
            .build();
        records.iter().for_each(|record| drop(feed.send(*record).unwrap()));
        feed.close();
        let mut simulation = Simulation::new(seed);
        let topology = simulation.submit("t", Config::new(), topology).unwrap();
        simulation.run(&topology).unwrap();
        assert_eq!(outputs.errors(), [""; 0], "seed {seed}");
        let totals = outputs
            .rows()
            .into_iter()
            .map(|row| (row[0].as_i64().unwrap(), row[2].as_i64().unwrap()));
        assert_eq!(Vec::from_iter(totals), Vec::from_iter(expected.clone()), "seed {seed}");
    }
}

#[test]
fn two_times_from_one_component_are_refused_and_the_advice_works() {
    let two_aggregates = |second_input, second_time| {
        let mut builder = Chain::new(["t", "u"]).builder;
        let any = || Grouping::Shuffle;
        builder.set_step("copy", Compute::new().field("v", "u"), 1, "in", any()).unwrap();
        builder.set_step("a", per_minute(), 1, "in", any()).unwrap();
        builder.set_step("b", per_minute().time(second_time), 1, second_input, any()).unwrap();
        builder.create_topology()
    };
    assert_mentions(
        two_aggregates("in", "u").unwrap_err().to_string(),
        r#"already keeps time by "t""#,
    );
    two_aggregates("copy", "v").unwrap();
}

#[test]
fn watermarks_that_the_topology_makes_are_left_as_they_are() {
    let mut builder = TopologyBuilder::new();
    builder.set_feed_with("in", ["t"], |spout| spout.watermarks(Watermarks::from_field("t")));
    builder.set_fn_bolt("own", |_, _| Ok(()), 1).output_fields(["t"]).shuffle_grouping("in");
    builder.set_step("sum", per_minute(), 1, "own", Grouping::Shuffle).unwrap();
    let topology = builder.create_topology().unwrap();
    let lag = |id| {
        topology
            .spec()
            .common(id)
            .unwrap()
            .config()
            .get("topology.bolts.tuple.timestamp.max.lag.ms")
            .cloned()
    };
    assert_eq!([lag("in"), lag("own")], [Some(0.into()), None]);
}
