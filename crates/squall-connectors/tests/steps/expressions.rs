//! What expressions give, what they refuse, and their bounds.

use squall::{Value, values};
use squall_connectors::{Compute, Filter};

use crate::fixtures::*;

#[test]
fn casts_defaults_and_filters_give_the_expected_values() {
    let cases = [
        ("x | int * 2", r#"" 21 ""#, "42"),
        ("x | int", r#""9007199254740993""#, "9007199254740993"),
        ("x | int", "-2.9", "-2"),
        ("x | int", r#""""#, "null"),
        ("x | int(-1)", r#""n/a""#, "-1"),
        ("x | float / 2", r#""1e3""#, "500.0"),
        ("x * 1.5", "2", "3.0"),
        ("x | bool", r#""False""#, "false"),
        ("x | string", r#"[true, null]"#, r#""[true,null]""#),
        ("x | default(7)", "null", "7"),
        ("x | default(7)", "0", "0"),
        ("x.a.b | default('none')", "{}", r#""none""#),
        ("x.a[1]", r#"{"a": [1, 2]}"#, "2"),
        ("x.a is none and x.a == null", "{}", "true"),
        ("x | upper", "null", "null"),
        ("'<' ~ x ~ 1 ~ true", "null", r#""<1true""#),
        ("x | split(',') | map('int') | sort(reverse=true) | list", r#""2,10""#, "[10, 2]"),
        ("x | from_json | to_json", r#""{\"a\": 1.0}""#, r#""{\"a\":1.0}""#),
        ("'big' if x >= 2.5 else 'small'", "3", r#""big""#),
        ("x not in [1, 2] and x != 1", "3", "true"),
        ("'b' in x and x is startingwith('a')", r#""abc""#, "true"),
        ("{'n': x // 2, 'all': record}", "7", r#"{"n": 3, "all": {"x": 7}}"#),
    ];
    for (expression, x, expected) in cases {
        assert_eq!(evaluate(expression, json(x)), Ok(json(expected)), "{expression}");
    }
}

#[test]
fn what_jinja_would_guess_at_is_a_dead_letter() {
    let cases = [
        ("x >= 5", r#""4""#, r#"x >= 5: cannot compare the text "4" with the number 5; cast"#),
        ("x == 200", r#""200""#, "cannot compare"),
        ("x in [200, 204]", r#""200""#, "cannot compare"),
        ("x < 5", "null", "| default"),
        ("x * 3", r#""2""#, "cannot multiply"),
        ("x + 1", r#""2""#, "unsupported types string and number"),
        ("x | int", r#""12kg""#, r#"the text "12kg" is not an integer"#),
        ("x | float", r#""NaN""#, "is not a number"),
        ("x + 1", "9223372036854775807", "does not fit"),
        ("1 / x", "0", "unable to calculate"),
        ("1 % x", "0", "unable to calculate"),
    ];
    for (expression, x, expected) in cases {
        assert_mentions(evaluate(expression, json(x)).expect_err(expression), expected);
    }
}

#[test]
fn mistakes_are_found_when_the_step_is_declared() {
    let cases = [
        ("cuont > 1", r#"no field "cuont"; did you mean "count"?"#),
        ("record['order id'] > 1", r#"did you mean "Order ID"?"#),
        ("count | itn > 1", r#"no filter "itn"; did you mean "int"?"#),
        ("count is nubmer", r#"did you mean "number"?"#),
        ("int(count) > 1", "as in x | int"),
        ("range(9) == count", r#"no function "range""#),
        ("count.startswith('a')", "no methods"),
        ("count > 1 && count < 5", "write and for &&"),
        ("count = 1", "write == to compare"),
        ("{{ count }}", "without {{ }}"),
        ("1 < count < 5", "cannot be chained"),
        ("count >", "syntax error"),
        ("", "syntax error"),
        ("count | timestamp('sylog')", r#"did you mean "syslog"?"#),
        ("count | timestamp('%Y-%J')", "is not a format"),
        ("count | timestamp('syslog', zone='Mars/Olympus')", "no time zone"),
        ("count | timestamp('syslog', yaer=2020)", r#"did you mean "year"?"#),
    ];
    for (expression, expected) in cases {
        assert_mentions(refusal(Filter::new(expression), ["count", "Order ID"]), expected);
    }
}

#[test]
fn a_field_with_any_name_is_reached_through_the_record() {
    let step = Compute::new().field("n", "record['Order ID'] + 1").keep(["n"]);
    assert_eq!(Chain::new(["Order ID"]).then(step).run([values![1]]).rows(), [values![2]]);
}

#[test]
fn no_expression_grows_without_bound() {
    let (text, doubled) = ("a".repeat(1 << 20), " | replace('a', 'aaaaaaaa')".repeat(20));
    assert_mentions(evaluate(&format!("x{doubled}"), &text).unwrap_err(), "more work or memory");
    let copies = format!("[{}]", "x,".repeat(200));
    assert_mentions(evaluate(&copies, &text).unwrap_err(), "larger than a tuple");
    for expression in
        ["[x] * 99999999", "x ** 99999999", "'%999999999999d' | format(x)", "'a' * 99999999"]
    {
        assert!(evaluate(expression, 7).is_err(), "{expression}");
    }
    let deepest = (1..squall::MAX_DEPTH).fold(Value::Null, |inner, _| vec![inner].into());
    assert_mentions(evaluate("[[x]]", deepest).unwrap_err(), "nests deeper");
}

#[test]
fn the_longest_and_deepest_expressions_fit_the_stack() {
    assert_eq!(evaluate(&format!("x{}", "+x".repeat(1023)), 1), Ok(1024.into()));
    assert_eq!(evaluate(&format!("x{}", ".a".repeat(1023)), 1), Ok(Value::Null));
    for opening in ["(", "[", "-", "not "] {
        let source = opening.repeat(2000 / opening.len());
        assert_mentions(refusal(Filter::new(source), ["x"]), "syntax error");
    }
    assert_mentions(refusal(Filter::new("x+".repeat(1025)), ["x"]), "at most 2048 bytes");
}
