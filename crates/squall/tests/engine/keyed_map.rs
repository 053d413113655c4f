//! `KeyedMap`, against a `BTreeMap`.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use squall::{KeyedMap, Value};

use crate::fixtures::seeded;

/// Few enough keys that operations meet, on both sides of the limit for a key stored in place.
fn key() -> impl Strategy<Value = Value> {
    let plain = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..40).prop_map(Value::from),
        proptest::sample::select(vec![0.0, -0.0, 1.0, f64::NAN, -f64::NAN]).prop_map(Value::from),
        (0..20usize).prop_map(|len| Value::from("\0".repeat(len))),
        (0..20usize).prop_map(|len| Value::from(vec![0u8; len])),
    ];
    prop_oneof![3 => plain.clone(), 1 => vec(plain, 0..3).prop_map(Value::List)]
}

/// Text that equal keys share. Every NaN already prints the same.
fn name(key: &Value) -> String {
    format!("{key:?}").replace("-0.0", "0.0")
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn it_behaves_as_a_map(steps in vec((0..100, key(), 0..1000), 0..300)) {
        let (mut map, mut model) = (KeyedMap::<i32>::new(), BTreeMap::new());
        for (operation, key, n) in steps {
            match operation {
                0..30 => prop_assert_eq!(map.insert(&key, n), model.insert(name(&key), n)),
                30..60 => {
                    *map.get_or_default(&key) += n;
                    *model.entry(name(&key)).or_default() += n;
                }
                60..80 => prop_assert_eq!(map.remove(&key), model.remove(&name(&key))),
                80..96 => prop_assert_eq!(map.get_mut(&key), model.get_mut(&name(&key))),
                96..99 => {
                    map.retain(|_, value| *value > n / 2);
                    model.retain(|_, value| *value > n / 2);
                }
                _ => {
                    map.clear();
                    model.clear();
                }
            }
            prop_assert_eq!((map.get(&key), map.len()), (model.get(&name(&key)), model.len()));
        }
        let entries = map.iter().map(|(key, value)| (name(&key.to_value()), *value));
        prop_assert_eq!(BTreeMap::from_iter(entries), model);
    }
}
