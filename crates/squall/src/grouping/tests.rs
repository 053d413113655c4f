//! The choices of each router, also where tasks lie in several workers and nodes.

use std::collections::BTreeSet;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::placement::Location;
use super::{Grouping, Placement, Router};
use crate::tuple::{Fields, TaskId, ToValue, Value};

/// A router from task 1 to all the other tasks of `placement`, for tuples of `a` and `b`.
fn placed(grouping: &Grouping, placement: &Placement) -> Router {
    let targets = Vec::from_iter((2..=placement.0.len() as i32).map(TaskId::new));
    Router::new(grouping, &Fields::new(["a", "b"]), TaskId::new(1), &targets, placement)
}

fn router(grouping: Grouping, tasks: usize) -> Router {
    placed(&grouping, &Placement::in_one_worker(1 + tasks))
}

fn choose(router: &mut Router, a: impl ToValue, b: impl ToValue) -> usize {
    let mut chosen = Vec::new();
    router.choose(
        &[a.to_encoded(), b.to_encoded()],
        &mut Vec::new(),
        |_| 0,
        |task| chosen.push(task),
    );
    assert_eq!(chosen.len(), 1);
    chosen[0]
}

fn shares(tasks: usize, choices: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut shares = vec![0; tasks];
    choices.for_each(|task| shares[task] += 1);
    shares
}

/// Keys rich in the floats that have several forms, at any depth and after content of any length.
fn any_key() -> impl Strategy<Value = Value> {
    let plain = prop_oneof![
        proptest::sample::select(vec![0.0, -0.0, f64::NAN, 1.5]).prop_map(Value::Float),
        any::<Option<i64>>().prop_map(Value::from),
        "[a-z]{0,30}".prop_map(Value::String),
        vec(any::<u8>(), 0..30).prop_map(Value::Bytes),
    ];
    plain.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            btree_map("[a-z]{0,20}", inner, 0..4).prop_map(Value::Map),
        ]
    })
}

/// An equal key in which every zero and NaN has other bits.
fn twin(value: &Value) -> Value {
    match value {
        Value::Float(zero) if *zero == 0.0 => Value::Float(-zero),
        Value::Float(nan) if nan.is_nan() => Value::Float(-f64::from_bits(nan.to_bits() ^ 1)),
        Value::List(elements) => Value::List(elements.iter().map(twin).collect()),
        Value::Map(map) => Value::Map(map.iter().map(|(k, v)| (k.clone(), twin(v))).collect()),
        other => other.clone(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1851),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn shuffle_is_even_whichever_way_each_choice_is_made(
        tasks in 1..12usize,
        quick in vec(any::<bool>(), 0..60),
    ) {
        let mut router = router(Grouping::Shuffle, tasks);
        let choices = quick.iter().map(|quick| match quick {
            true => {
let cells = || [0.to_encoded().cell(); 2].into_iter();
let first = router.choose_quickly(cells()).unwrap();
router.take_back();
assert_eq!(router.choose_quickly(cells()), Some(first));
first }
            false => choose(&mut router, 0, 0),
        });
        let shares = shares(tasks, choices);
        prop_assert!(shares.iter().max().unwrap() - shares.iter().min().unwrap() <= 1);
    }

    #[test]
    fn equal_keys_get_the_same_task_whatever_else_the_tuple_holds(
        tasks in 1..1000usize,
        key in any_key(),
        other in any_key(),
    ) {
        let mut by_one = router(Grouping::Fields(["b"].into()), tasks);
        let task = choose(&mut by_one, &other, &key);
        prop_assert!(task < tasks);
        prop_assert_eq!(choose(&mut by_one, 0, twin(&key)), task);
        if key.to_encoded().cell().is_inline() {
            let cells = [0.to_encoded().cell(), twin(&key).to_encoded().cell()];
prop_assert_eq!(by_one.choose_quickly(cells.into_iter()), Some(task));
        }
        let mut by_both = router(Grouping::Fields(["b", "a"].into()), tasks);
        let task = choose(&mut by_both, &other, &key);
        prop_assert_eq!(choose(&mut by_both, twin(&other), twin(&key)), task);
    }

    #[test]
    fn partial_key_gives_a_key_two_tasks_whatever_the_load(
        tasks in 2..20usize,
        key in any_key(),
        noise in vec(any::<i64>(), 0..50),
    ) {
        let mut loaded = router(Grouping::PartialKey(["a"].into()), tasks);
        let mut fresh = router(Grouping::PartialKey(["a"].into()), tasks);
        let pair = BTreeSet::from([choose(&mut fresh, &key, 0), choose(&mut fresh, &key, 0)]);
        prop_assert_eq!(pair.len(), 2);
        for other in noise {
            choose(&mut loaded, other, 0);
            prop_assert!(pair.contains(&choose(&mut loaded, twin(&key), other)));
        }
    }

    #[test]
    fn the_local_groupings_shuffle_evenly_over_the_nearest_tasks(workers in vec(0..6u32, 2..9)) {
        let locate = |worker: &u32| Location { node: worker / 2, worker: *worker };
        let placement = Placement(workers.iter().map(locate).collect());
        let (sender, targets) = (workers[0], &workers[1..]);
        let in_worker = Vec::from_iter(targets.iter().map(|worker| *worker == sender));
        let on_node = Vec::from_iter(targets.iter().map(|worker| worker / 2 == sender / 2));
        let anywhere = vec![true; targets.len()];
        for (grouping, preferences) in [
            (Grouping::Shuffle, vec![&anywhere]),
            (Grouping::LocalOrShuffle, vec![&in_worker, &anywhere]),
            (Grouping::LocalFirst, vec![&in_worker, &on_node, &anywhere]),
        ] {
            let nearest = preferences.into_iter().find(|tasks| tasks.contains(&true)).unwrap();
            let expected = Vec::from_iter(nearest.iter().map(|near| 3 * usize::from(*near)));
            let mut router = placed(&grouping, &placement);
            let choices = (0..expected.iter().sum()).map(|_: usize| choose(&mut router, 0, 0));
            prop_assert_eq!(shares(targets.len(), choices), expected, "{:?}", grouping);
        }
    }

    #[test]
    fn none_passes_over_backlogged_tasks_and_uses_all_the_others(
        slow in vec(any::<bool>(), 2..10).prop_filter("one is idle", |slow| slow.contains(&false)),
    ) {
        let (mut router, mut used) = (router(Grouping::None, slow.len()), vec![false; slow.len()]);
        let backlog = |task: usize| if slow[task] { 50_000_000 } else { 0 };
        for _ in 0..slow.len() {
            router.choose(&[], &mut Vec::new(), backlog, |task| used[task] = true);
        }
        prop_assert_eq!(used, Vec::from_iter(slow.iter().map(|slow| !slow)));
    }
}

#[test]
fn consecutive_keys_spread_over_the_tasks() {
    let mut router = router(Grouping::Fields(["a"].into()), 7);
    let numbers = shares(7, (0..7000).map(|n| choose(&mut router, n, 0)));
    let words = shares(7, (0..7000).map(|n| choose(&mut router, format!("user-{n}"), 0)));
    assert!(numbers.iter().chain(&words).all(|share| (900..1100).contains(share)));
}
