//! Values go into rows and come out the same, and keys hash as specified.

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::{Deserialize, Serialize};

use super::cell::{Cell, Encoded};
use super::row::{self, BatchTag, Draft, MAX_STREAMS, Root, Row};
use super::view::{Borrowed, Delivery, Owned, Source};
use super::*;
use crate::error::ErrorKind;

/// The same cases in every run, and no files left behind.
fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1851), failure_persistence: None, ..Config::default() }
}

/// Any value, with strings on both sides of the longest that fits in a cell.
fn any_value() -> impl Strategy<Value = Value> {
    let text = || vec(any::<char>(), 0..12).prop_map(String::from_iter);
    let plain = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        any::<i64>().prop_map(Value::Int),
        any::<f64>().prop_map(Value::Float),
        proptest::sample::select(vec![0.0, -0.0, f64::NAN, f64::INFINITY]).prop_map(Value::Float),
        text().prop_map(Value::String),
        vec(any::<u8>(), 0..40).prop_map(Value::Bytes),
    ];
    plain.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            btree_map(text(), inner, 0..4).prop_map(Value::Map),
        ]
    })
}

const DELIVERY: Delivery = Delivery { target: TaskId::new(2), created_ms: 0 };

fn source(fields: Fields) -> Arc<Source> {
    Arc::new(Source { stream: "spout".into(), task: TaskId::new(1), fields })
}

fn tuple(fields: impl Into<Fields>, values: impl IntoValues) -> Owned {
    let mut fields = fields.into();
    let written = values.with_encoded(
        &mut fields,
        |fields| fields,
        |fields, values| {
            let draft = Draft { stream: None, batch: None, trees: &[], values };
            Ok(Owned::from_draft(&draft, source(fields.clone()), DELIVERY))
        },
    );
    written.unwrap()
}

/// Unlike `==`, this takes NaN as itself and tells the two zeros apart.
fn shown(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}")
}

#[derive(Clone, Debug)]
struct Written {
    stream: Option<usize>,
    batch: Option<BatchTag>,
    trees: Vec<(Root, u64)>,
    values: Vec<Value>,
}

fn any_row() -> impl Strategy<Value = Written> {
    let tree = || ((1u64 << 48..).prop_map(Root), any::<u64>());
    let batch = tree().prop_map(|(attempt, id)| BatchTag { attempt, id });
    let stream = proptest::option::weighted(0.3, prop_oneof![0..3usize, Just(MAX_STREAMS)]);
    (stream, proptest::option::weighted(0.2, batch), vec(tree(), 0..3), vec(any_value(), 0..4))
        .prop_map(|(stream, batch, trees, values)| Written { stream, batch, trees, values })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    id: i64,
    note: Option<String>,
    lines: Vec<(String, u32)>,
    payment: Payment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Payment {
    Pending,
    Card { digits: u16 },
}

fn any_order() -> impl Strategy<Value = Order> {
    any::<(i64, Option<String>, [(String, u32); 2], Option<u16>)>().prop_map(
        |(id, note, lines, digits)| {
            let payment = digits.map_or(Payment::Pending, |digits| Payment::Card { digits });
            Order { id, note, lines: lines.into(), payment }
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn rows_written_over_old_data_read_back_one_after_another(rows in vec(any_row(), 1..5)) {
        let mut page = Vec::new();
        for Written { stream, batch, trees, values } in &rows {
            let trees = Vec::from_iter(trees.iter().map(|(root, edge)| row::tree_cell(*root, *edge)));
            let values = Vec::from_iter(values.iter().map(Value::to_encoded));
            let draft = Draft { stream: *stream, batch: *batch, trees: &trees, values: &values };
            let mut dirty = vec![Cell { low: u64::MAX, high: u64::MAX }; draft.cells()];
            let mut clean = vec![Cell::default(); draft.cells()];
            draft.write(&mut dirty);
            draft.write(&mut clean);
            prop_assert_eq!(&dirty, &clean);
            page.extend(dirty);
        }
        let mut unread = &page[..];
        for written in rows {
            prop_assert_eq!(Row::stream_of_first(unread), written.stream);
            let (row, rest) = Row::split(unread, written.values.len()).unwrap();
            let source = source(Fields::new((0..written.values.len()).map(|n| n.to_string())));
            let held = Owned::copy_of(&Borrowed::new(row, &source, DELIVERY));
            prop_assert_eq!(shown(&*held.values()), shown(&written.values));
            prop_assert_eq!(Vec::from_iter(held.row().trees()), written.trees);
            prop_assert_eq!(held.row().batch(), written.batch);
            unread = rest;
        }
        prop_assert!(unread.is_empty());
    }

    #[test]
    fn a_value_passed_on_from_a_tuple_keeps_its_content_and_its_hash(
        before in any_value(),
        value in any_value(),
    ) {
        let first = tuple(["before", "value"], (&before, &value));
        let passed = first.value("value").unwrap();
        let second = tuple(["value", "listed"], (passed, vec![passed]));
        let expected = vec![value.clone(), Value::List(vec![value.clone()])];
        prop_assert_eq!(shown(&*second.values()), shown(&expected));
        prop_assert_eq!(hash(passed), hash(value));
    }

    #[test]
    fn structs_round_trip_as_one_value_and_by_name(order in any_order()) {
        let whole = tuple(["order"], (Value::from_serde(&order).unwrap(),));
        prop_assert_eq!(&whole.get::<Value>(0).unwrap().to_serde::<Order>().unwrap(), &order);
        let spread = tuple(["payment", "lines", "id", "note"], ByName(&order));
        prop_assert_eq!(spread.get::<i64>(2).unwrap(), order.id);
        prop_assert_eq!(spread.to_serde::<Order>().unwrap(), order);
    }

    #[test]
    fn a_value_survives_its_own_serde_form(value in any_value()) {
        let back: Value = Value::from_serde(&value).unwrap().to_serde().unwrap();
        prop_assert_eq!(shown(&back), shown(&value));
    }
}

#[test]
fn strings_of_every_length_round_trip_as_values_and_as_field_names() {
    for len in 0..=40 {
        for last in ["", "\0", "é", "鯨", "🐋"] {
            let text = String::from_iter(('A'..).take(len)) + last;
            let longer = format!("{text}\0");
            let tuple = tuple([&longer, &text], (&longer, &text));
            assert_eq!(tuple.get::<&str>(&text).unwrap(), text);
            assert_eq!(tuple.get::<&str>(&longer).unwrap(), longer);
        }
    }
}

#[test]
fn getters_convert_only_what_fits_exactly() {
    let tuple = tuple(["small", "huge", "half", "digits"], (300, i64::MAX, 0.5, "12"));
    assert_eq!(tuple.get::<u16>("small").unwrap(), 300);
    assert_eq!(tuple.get::<f64>("small").unwrap(), 300.0);
    assert_eq!(tuple.get::<Option<i32>>("small").unwrap(), Some(300));
    let refusals = [
        tuple.get::<i8>("small").map(drop),
        tuple.get::<f64>("huge").map(drop),
        tuple.get::<i64>("half").map(drop),
        tuple.get::<i64>("digits").map(drop),
        tuple.get::<&[u8]>("digits").map(drop),
    ];
    assert_eq!(refusals.map(|got| got.unwrap_err().kind()), [ErrorKind::InvalidValue; 5]);
}

#[test]
fn lists_and_maps_read_as_typed_collections() {
    let map = BTreeMap::from([("a".to_owned(), vec![Some(1), None])]);
    let tuple = tuple(["map"], (&map,));
    assert_eq!(tuple.get::<BTreeMap<String, Vec<Option<i64>>>>(0).unwrap(), map);
    assert!(tuple.get::<BTreeMap<String, Vec<i64>>>(0).is_err());
}

#[test]
fn a_missing_field_or_member_is_named_with_its_near_miss() {
    let tuple = tuple(["word"], ("whale",));
    assert!(tuple.value("wrod").unwrap_err().to_string().ends_with(r#"did you mean "word"?"#));
    assert_eq!(tuple.value(1).unwrap_err().kind(), ErrorKind::NoSuchField);
    let by_name = Values::capture(&ByName(BTreeMap::from([("words", 1)])), tuple.fields());
    assert!(by_name.unwrap_err().to_string().ends_with(r#"did you mean "words"?"#));
}

#[test]
fn nesting_is_limited_however_the_value_is_built() {
    let deepest = (0..MAX_DEPTH).fold(Value::Null, |inner, _| Value::List(vec![inner]));
    let tuple = tuple(["deep"], (&deepest,));
    assert_eq!(tuple.get::<Value>(0).unwrap(), deepest);

    let (owned, borrowed) = (Value::List(vec![deepest]), vec![tuple.value(0).unwrap()]);
    for deeper in [owned.to_encoded(), borrowed.to_encoded()] {
        assert!(deeper.why_unfit().unwrap().contains("64 deep"));
    }
}

#[test]
fn size_is_limited_for_one_value_and_for_a_list() {
    let bytes = vec![0u8; MAX_TUPLE_BYTES + 1];
    assert!(bytes[1..].to_encoded().why_unfit().is_none());
    assert!(bytes.to_encoded().why_unfit().unwrap().contains("64 MiB"));
    let half = &bytes[..MAX_TUPLE_BYTES / 2];
    assert!((half, half).to_encoded().why_unfit().unwrap().contains("64 MiB"));
    assert!(vec![u64::MAX].to_encoded().why_unfit().unwrap().contains("64-bit"));
}

fn hash(key: impl ToValue) -> u64 {
    key::hash(key.to_encoded(), &mut Vec::new())
}

/// Stored state depends on these, so they must never change. They were computed apart from this
/// code, with the reference xxHash library, from the bytes that `cell` and `key` specify.
#[test]
fn hashes_are_those_of_the_specified_bytes() {
    let map = BTreeMap::from([
        ("b", Value::List(vec![Value::Null])),
        ("a", "a string too long for its cell".into()),
    ]);
    let golden: [(Encoded, u64, usize); 13] = [
        (Value::Null.to_encoded(), 0x6d41b282dea415da, 2),
        (true.to_encoded(), 0xacb2e3182afc371d, 4),
        ((-2).to_encoded(), 0x8f62a1da2875575c, 3),
        ((-0.0).to_encoded(), 0xb139aa747ae53bc2, 4),
        (1.5.to_encoded(), 0xc387400adff980b6, 5),
        ((-f64::NAN).to_encoded(), 0xd8c7052ae93eb888, 5),
        ("".to_encoded(), 0xd0a66a65c7528968, 5),
        ("whale".to_encoded(), 0x5804b27088207388, 2),
        ("fifteen bytes!!".to_encoded(), 0x8e115f9fa5f0b56c, 3),
        ("sixteen bytes!é".to_encoded(), 0xa5e4b462414429af, 4),
        (b"\0\xff".to_encoded(), 0x996da17fb49662e9, 4),
        (("whale", 7).to_encoded(), 0xd5f25ecaeeeb49c2, 5),
        (map.to_encoded(), 0x6f42f3b5f519d6a3, 3),
    ];
    for (key, expected, task_of_seven) in golden {
        assert_eq!(hash(key.view()), expected, "{:?}", key.view());
        assert_eq!(key::owner_of(key::group_of(expected), 7), task_of_seven);
    }
}

#[test]
fn the_key_of_several_fields_is_the_list_of_their_values() {
    let values = [7.to_encoded(), "unused".to_encoded(), "whale".to_encoded()];
    assert_eq!(key::hash_fields(&values, &[2, 0], &mut Vec::new()), hash(("whale", 7)));
}
