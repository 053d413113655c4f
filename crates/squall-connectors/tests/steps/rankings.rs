//! The top N.

use std::time::Duration;

use serde_json::json;
use squall::*;
use squall_connectors::*;

use crate::fixtures::{Chain, assert_mentions, refusal, settings};

#[test]
fn ties_do_not_depend_on_the_order_of_arrival() {
    let mut records = [("d", "9"), ("a", "2"), ("c", "9"), ("e", "10"), ("b", "9"), ("f", "")];
    for _ in 0..records.len() {
        records.rotate_left(1);
        let step = settings::<TopN>(json!({"n": 3, "by": "score"}));
        let outputs =
            Chain::new(["name", "score"]).parallel(step, 2).run(records.map(|r| values![r.0, r.1]));
        assert_eq!(
            outputs.rows(),
            [values!["e", "10", 1], values!["b", "9", 2], values!["c", "9", 3]]
        );
    }
}

#[test]
fn each_group_is_ranked_on_its_own_with_one_record_for_each_name() {
    let records =
        [("x", "a", 5), ("x", "a", 1), ("x", "a", 2), ("x", "b", 7), ("x", "c", 8), ("y", "a", 9)];
    let step = TopN::new(2, "n").ascending(true).per(["group"]).unique(["name"]);
    let outputs = Chain::new(["group", "name", "n"])
        .parallel(step, 2)
        .run(records.map(|r| values![r.0, r.1, r.2]));
    assert_eq!(
        outputs.sorted_rows(),
        [values!["x", "a", 1, 1], values!["x", "b", 7, 2], values!["y", "a", 9, 1]]
    );
}

#[test]
fn the_results_of_each_window_are_ranked() {
    let second = Duration::from_secs(1);
    let records = [(1, "a"), (2, "b"), (3, "b"), (1001, "c"), (1002, "a"), (1003, "c")];
    let outputs = Chain::new(["t", "page"])
        .parallel(Aggregate::new().by(["page"]).window(second).time("t"), 3)
        .then(TopN::new(1, "count").window(second).time("t"))
        .run(records.map(|r| values![r.0, r.1]));
    assert_eq!(outputs.fields, ["page", "window_start", "window_end", "count", "t", "rank"]);
    assert_eq!(
        outputs.rows(),
        [values!["b", 0, 1000, 2, 999, 1], values!["c", 1000, 2000, 2, 1999, 1]]
    );
}

#[test]
fn a_top_of_nothing_is_refused() {
    assert_mentions(refusal(TopN::new(0, "x"), ["x"]), "n: it must be from 1");
}

#[test]
fn what_is_no_number_is_a_dead_letter_unless_text_is_asked_for() {
    let amounts = || ["1,234.50", "N/A", "99999", "-", "5000", "600"].map(|text| values![text]);
    let top = |by| Chain::new(["x"]).then(TopN::new(2, by)).run(amounts());
    let ends = |x: &str| {
        let step = Aggregate::new().field("a", format!("min({x})")).field("b", format!("max({x})"));
        Chain::new(["x"]).then(step).run(amounts())
    };
    assert_eq!(top("x").rows(), [values!["99999", 1], values!["5000", 2]]);
    assert_eq!(ends("x").rows(), [values!["600", "99999"]]);
    for errors in [top("x").errors(), ends("x").errors()] {
        assert_eq!(errors.len(), 3);
        assert_mentions(&errors[1], r#""N/A" among numbers; to rank as text, write x | string"#);
    }
    assert_eq!(top("x | string").rows(), [values!["N/A", 1], values!["99999", 2]]);
    assert_eq!(ends("x | string").rows(), [values!["-", "N/A"]]);
    assert_eq!(top("[x | length, x]").rows(), [values!["1,234.50", 1], values!["99999", 2]]);
}

#[test]
fn a_fields_whole_name_needs_no_quoting() {
    for name in ["Sales Rep", "unit-price", "it's \"é\""] {
        let outputs = Chain::new([name]).then(TopN::new(1, name)).run([values![1], values![2]]);
        assert_eq!(outputs.rows(), [values![2, 1]]);
    }
    assert_mentions(refusal(TopN::new(1, "Net Sum * 2"), ["Net Sum"]), r#"as record["Net Sum"]"#);
}
