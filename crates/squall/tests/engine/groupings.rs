//! Each grouping, from a spout to the tasks of a bolt.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::thread::sleep;

use squall::{BasicOutputCollector, Config, CustomGrouping, Failure, GlobalStreamId, Grouping};
use squall::{Next, TaskId, TopologyBuilder, TopologyContext, Tuple, Value};

use crate::fixtures::*;

/// The ids of the "sink" bolt's tasks, which follow that of the spout.
const TASKS: [TaskId; 4] = [TaskId::new(2), TaskId::new(3), TaskId::new(4), TaskId::new(5)];

/// Adds the bolt "sink", which logs the task that gets each `n`.
fn add_sink<'a>(
    builder: &'a mut TopologyBuilder,
    arrivals: &Log<(TaskId, i64)>,
) -> squall::BoltDeclarer<'a> {
    let arrivals = arrivals.clone();
    let record = move |input: &Tuple, _: &mut BasicOutputCollector| {
        arrivals.push((input.target_task(), input.get("n")?));
        Ok(())
    };
    builder.set_fn_bolt("sink", record, TASKS.len())
}

fn by_task(arrivals: &Log<(TaskId, i64)>) -> [Vec<i64>; 4] {
    let all = arrivals.all();
    TASKS.map(|task| all.iter().filter(|(at, _)| *at == task).map(|(_, n)| *n).collect())
}

/// What each task gets of 400 tuples, whose `n` runs round `0..keys`.
fn spread(grouping: Grouping, keys: i64) -> [Vec<i64>; 4] {
    let (mut builder, arrivals) = (TopologyBuilder::new(), Log::default());
    let keyed = spout_fn(move |out| {
        (0..400).try_for_each(|n| out.emit((n % keys,), n))?;
        Ok(Next::Done)
    });
    builder.set_spout("keys", keyed, 1);
    add_sink(&mut builder, &arrivals).grouping("keys", grouping);
    assert_eq!(complete(Config::new(), builder).counts().acked, 400);
    by_task(&arrivals)
}

#[test]
fn shuffle_and_the_local_groupings_are_exactly_even_in_one_worker() {
    let all = [Grouping::Shuffle, Grouping::LocalOrShuffle, Grouping::LocalFirst];
    for grouping in all.into_iter().take(if crate::fixtures::workers() == 1 { 3 } else { 1 }) {
        let shares = spread(grouping, 400);
        assert!(shares.iter().all(|share| share.len() == 100 && share.is_sorted()));
        assert_eq!(BTreeSet::from_iter(shares.concat()).len(), 400);
    }
}

#[test]
fn global_sends_everything_to_the_lowest_task() {
    assert_eq!(spread(Grouping::Global, 400), [Vec::from_iter(0..400), vec![], vec![], vec![]]);
}

#[test]
fn all_sends_everything_to_every_task() {
    assert_eq!(spread(Grouping::All, 400), [(); 4].map(|()| Vec::from_iter(0..400)));
}

#[test]
fn fields_gives_each_key_one_task_and_each_task_some_keys() {
    let keys = spread(Grouping::Fields(["n"].into()), 50).map(BTreeSet::from_iter);
    assert_eq!(keys.iter().map(BTreeSet::len).sum::<usize>(), 50);
    assert!(keys.iter().all(|keys| !keys.is_empty()));
}

#[test]
fn partial_key_halves_a_hot_key() {
    let mut sizes = spread(Grouping::PartialKey(["n"].into()), 1).map(|share| share.len());
    sizes.sort();
    assert_eq!(sizes, [0, 0, 200, 200]);
}

#[test]
fn none_delivers_each_tuple_once_and_steers_away_from_a_slow_task() {
    let (mut builder, _) = Numbers::new(0..4000).untracked().topology();
    let (arrivals, record) = Log::pair();
    let uneven = move |input: &Tuple, _: &mut BasicOutputCollector| {
        if input.target_task() == TASKS[0] {
            sleep(ms(5));
        }
        record.push((input.target_task(), input.get("n")?));
        Ok(())
    };
    builder.set_fn_bolt("sink", uneven, 4).none_grouping("numbers");
    complete(Config::new().with_queue_bytes(2048), builder);

    let shares = by_task(&arrivals);
    assert!(shares[0].len() < 500, "the slow task got {} of 4,000", shares[0].len());
    let mut all = shares.concat();
    all.sort();
    assert_eq!(all, Vec::from_iter(0..4000));
}

#[test]
fn direct_sends_to_the_named_task() {
    let (mut builder, arrivals) = (TopologyBuilder::new(), Log::default());
    let dealer = spout_fn(|out| {
        (0..6).try_for_each(|n| out.emit_direct(TASKS[n as usize / 2], "dealt", (n,), n))?;
        Ok(Next::Done)
    });
    builder.set_spout("dealer", dealer, 1).direct_stream("dealt", ["n"]);
    add_sink(&mut builder, &arrivals).direct_grouping(("dealer", "dealt"));
    assert_eq!(complete(Config::new(), builder).counts().acked, 6);
    assert_eq!(by_task(&arrivals), [vec![0, 1], vec![2, 3], vec![4, 5], vec![]]);
}

/// Sends `n` to the first `n` tasks.
struct FirstN(Log<String>);

impl CustomGrouping for FirstN {
    fn prepare(
        &mut self,
        context: &TopologyContext,
        stream: &GlobalStreamId,
        targets: &[TaskId],
    ) -> Outcome {
        self.0.push(format!("task {}, {stream}, {} targets", context.task_id(), targets.len()));
        Ok(())
    }

    fn choose_tasks(&mut self, tuple: &Tuple, targets: &[TaskId], to: &mut Vec<TaskId>) -> Outcome {
        to.extend(targets.get(..tuple.get("n")?).ok_or(Failure::new("too few tasks"))?);
        Ok(())
    }
}

#[test]
fn a_custom_grouping_is_prepared_once_and_chooses_any_number_of_tasks() {
    let (mut builder, verdicts) = Numbers::new(0..4).topology();
    let (arrivals, (prepared, log)) = (Log::default(), Log::pair());
    add_sink(&mut builder, &arrivals).custom_grouping("numbers", move || FirstN(log.clone()));
    complete(Config::new(), builder);

    assert_eq!(by_task(&arrivals), [vec![1, 2, 3], vec![2, 3], vec![3], vec![]]);
    assert_eq!(verdicts.acked.sorted(), [0, 1, 2, 3]);
    assert_eq!(prepared.all(), [r#"task 1, stream "default" of "numbers", 4 targets"#]);
}

#[test]
fn a_tuple_that_a_feed_cannot_emit_fails_with_the_cause() {
    let mut builder = TopologyBuilder::new();
    let feed = builder.set_feed("feed", ["n"]);
    add_sink(&mut builder, &Log::default()).custom_grouping("feed", || FirstN(Log::default()));
    let run = start(Config::new(), builder);

    // More than the errors in a row that a spout is allowed.
    for _ in 0..12 {
        let reason = feed.send((9,)).unwrap().wait_timeout(DEADLINE).unwrap().unwrap_err();
        assert_mentions(reason, &["custom grouping", "too few tasks"]);
    }
    feed.close();
    assert!(!run.completion().is_exact());
}

#[test]
fn equal_keys_built_separately_reach_the_same_task() {
    let (mut builder, arrivals) = (TopologyBuilder::new(), Log::default());
    let keys = spout_fn(|out| {
        for n in (0..100).step_by(5) {
            let entries = [("a", n), ("b", 2), ("c", 3)];
            out.emit((n, vec![n as u8, 2]), None)?;
            out.emit((n, [n as u8, 2]), None)?;
            out.emit((n + 1, BTreeMap::from(entries)), None)?;
            out.emit((n + 1, entries.into_iter().rev().collect::<HashMap<_, _>>()), None)?;
            out.emit((n + 2, None::<i64>), None)?;
            out.emit((n + 2, Value::Null), None)?;
            out.emit((n + 3, 0.0), None)?;
            out.emit((n + 3, -0.0f32), None)?;
            out.emit((n + 4, (n, vec![0.0, f64::NAN])), None)?;
            out.emit((n + 4, (n as i16, vec![-0.0, -f64::NAN])), None)?;
        }
        Ok(Next::Done)
    });
    builder.set_spout("keys", keys, 1).output_fields(["n", "key"]);
    add_sink(&mut builder, &arrivals).fields_grouping("keys", ["key"]);
    complete(Config::new(), builder);

    assert_eq!(arrivals.len(), 200);
    assert_eq!(BTreeSet::from_iter(arrivals.all()).len(), 100);
}
