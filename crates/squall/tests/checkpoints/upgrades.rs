//! State that meets new code, or a new number of tasks.

use std::fmt::Debug;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use squall::{Config, Grouping, KeyedMap, Result, State, TopologyBuilder, TopologyContext};

use crate::fixtures::{Count, Counting, FIELDS, Keeper, Outcome, Place, Source, assert_mentions};

/// Runs a bolt "keep" whose tasks start with `initial`. Gives what each has after its restore.
fn keep<T: Clone + Send + Sync + 'static>(
    (place, config): (&Place, Config),
    initial: &[T],
    name: fn(&mut State, &mut T),
) -> Result<Vec<T>> {
    let states = Arc::new(Mutex::new(initial.to_vec()));
    let (mut builder, shared) = (Source::new(0).builder(1), states.clone());
    let factory = move |context: &TopologyContext| {
        let (states, index) = (shared.clone(), context.task_index());
        Ok(Keeper(move |state: &mut State| name(state, &mut states.lock()[index])))
    };
    builder.set_basic_bolt("keep", factory, initial.len()).fields_grouping("source", ["key"]);
    place.run_with(config, builder)?;
    Ok(states.lock().clone())
}

fn strictly(place: &Place) -> (&Place, Config) {
    (place, place.config())
}

fn dropping<'a>(place: &'a Place, path: &str) -> (&'a Place, Config) {
    (place, place.config().with_dropped_state([path]))
}

fn value<T: Serialize + DeserializeOwned>(state: &mut State, value: &mut T) {
    state.value("kept", value);
}

#[test]
fn a_type_may_widen_and_gain_fields_with_defaults() -> Outcome {
    #[derive(Clone, Serialize, Deserialize)]
    struct Old {
        count: u8,
        retired: bool,
    }
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    struct New {
        #[serde(default)]
        added: Vec<String>,
        count: Option<i64>,
    }
    let place = Place::new();
    keep(strictly(&place), &[Old { count: 7, retired: true }], value)?;
    let restored = keep(strictly(&place), &[New::default()], value)?;
    assert_eq!(restored, [New { added: Vec::new(), count: Some(7) }]);
    Ok(())
}

#[test]
fn a_long_string_is_restored_into_a_type_that_reads_it_borrowed() -> Outcome {
    #[derive(Clone, Debug, PartialEq, Serialize)]
    struct Text(String);
    impl serde::de::Visitor<'_> for Text {
        type Value = Self;
        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("text")
        }
        fn visit_str<E>(self, text: &str) -> Result<Self, E> {
            Ok(Self(text.to_owned()))
        }
    }
    impl<'de> Deserialize<'de> for Text {
        fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            from.deserialize_str(Self(String::new()))
        }
    }
    let (place, long) = (Place::new(), [Text("x".repeat(10_000))]);
    keep(strictly(&place), &long, value)?;
    assert_eq!(keep(strictly(&place), &[Text(String::new())], value)?, long);
    Ok(())
}

/// Saves a 7 as "kept", and starts other code on it.
fn assert_refused_unless_dropped<T: Clone + Debug + PartialEq + Send + Sync + 'static>(
    initial: T,
    name: fn(&mut State, &mut T),
    why: &str,
) -> Outcome {
    let (place, initial) = (Place::new(), [initial]);
    keep(strictly(&place), &[7], value)?;
    for refused in [strictly(&place), dropping(&place, "kee"), dropping(&place, "keep/other")] {
        let error = keep(refused, &initial, name).unwrap_err();
        assert_mentions(error, &["\"keep/kept\"", why, "squall.checkpoint.drop.state"]);
    }
    let still_there = keep(dropping(&place, "keep"), &[0], value)?;
    assert_eq!(still_there, [7], "neither a refusal nor consent loses what can be read");
    assert_eq!(keep(dropping(&place, "keep/kept"), &initial, name)?, initial);
    assert_eq!(keep(strictly(&place), &initial, name)?, initial, "consent is needed only once");
    Ok(())
}

#[test]
fn unreadable_state_is_refused_unless_dropped() -> Outcome {
    assert_refused_unless_dropped("new".to_owned(), value, "invalid type")
}

#[test]
fn state_of_another_kind_is_refused_unless_dropped() -> Outcome {
    assert_refused_unless_dropped(vec![1], |state, list| state.list("kept", list), "is now List")
}

#[test]
fn unclaimed_state_is_refused_unless_dropped() -> Outcome {
    assert_refused_unless_dropped((), |_, ()| {}, "no longer names it")
}

#[test]
fn renamed_state_is_refused_unless_dropped() -> Outcome {
    assert_refused_unless_dropped(0, |state, n| state.value("new", n), "no longer names it")
}

#[test]
fn the_state_of_a_component_that_is_gone_is_refused_unless_dropped() -> Outcome {
    let place = Place::new();
    keep(strictly(&place), &[7], value)?;
    let error = place.run(Source::new(0).builder(1)).unwrap_err();
    assert_mentions(error, &["\"keep\"", "no longer in the topology"]);
    place.run_with(dropping(&place, "keep").1, Source::new(0).builder(1))?;
    assert_eq!(keep(strictly(&place), &[0], value)?, [0]);
    Ok(())
}

#[test]
fn a_value_stays_with_its_task_and_refuses_a_rescale() -> Outcome {
    let place = Place::new();
    keep(strictly(&place), &[1, 2], value)?;
    let error = keep(strictly(&place), &[0, 0, 0], value).unwrap_err();
    assert_mentions(error, &["one value for each task", "from 2 tasks to 3"]);
    assert_eq!(keep(strictly(&place), &[0, 0], value)?, [1, 2]);
    Ok(())
}

#[test]
fn a_list_stays_with_its_task_and_is_dealt_out_on_a_rescale() -> Outcome {
    let (place, lists) = (Place::new(), [vec![1, 2, 3, 4], vec![5]]);
    let list = |state: &mut State, list: &mut Vec<u8>| state.list("kept", list);
    keep(strictly(&place), &lists, list)?;
    assert_eq!(keep(strictly(&place), &vec![vec![]; 2], list)?, lists);
    let dealt = keep(strictly(&place), &vec![vec![]; 3], list)?;
    assert_eq!(dealt, [vec![1, 4], vec![2, 5], vec![3]]);
    Ok(())
}

#[test]
fn every_task_gets_the_whole_of_a_union() -> Outcome {
    let place = Place::new();
    let union = |state: &mut State, list: &mut Vec<u8>| state.union("kept", list);
    keep(strictly(&place), &[vec![1, 2], vec![3]], union)?;
    assert_eq!(keep(strictly(&place), &vec![vec![]; 3], union)?, [[1, 2, 3]; 3]);
    Ok(())
}

#[test]
fn a_key_that_the_grouping_does_not_send_to_its_task_refuses_a_rescale() -> Outcome {
    let (place, mut map) = (Place::new(), KeyedMap::new());
    let keyed = |state: &mut State, map: &mut KeyedMap<u8>| state.keyed("kept", map);
    map.insert("total", 1);
    keep(strictly(&place), &vec![map; 2], keyed)?;
    let error = keep(strictly(&place), &vec![KeyedMap::new(); 3], keyed).unwrap_err();
    assert_mentions(error, &["total", "run with 2 tasks again"]);
    Ok(())
}

fn count_behind(grouping: Grouping, job: &Counting, tasks: usize) -> TopologyBuilder {
    let mut builder = job.source.builder(1);
    builder
        .set_basic_bolt("count", Count::default, tasks)
        .output_fields(FIELDS)
        .grouping("source", grouping);
    builder.set_basic_bolt("sink", job.database.sink(), 1).shuffle_grouping("count");
    builder
}

#[test]
fn keyed_state_behind_a_shuffle_refuses_a_rescale() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    place.run(count_behind(Grouping::Shuffle, &job, 2))?;
    let error = place.run(count_behind(Grouping::Shuffle, &job, 3)).unwrap_err();
    assert_mentions(error, &["\"counts\"", "fields grouping", "run with 2 again"]);
    place.run(count_behind(Grouping::Shuffle, &job, 2))?;
    Ok(())
}

#[test]
fn keyed_state_behind_a_global_grouping_stays_with_the_first_task() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    job.run_up_to(&place, 1, 10);
    place.run(count_behind(Grouping::Global, &job, 3))?;
    assert_eq!(job.database.visible(), job.expected());
    Ok(())
}
