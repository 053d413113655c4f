use squall::Value;

use super::{SPOUT, assert_reports, load_files};
use crate::definition::{Loaded, Options, Substitutions};
use crate::dice::Dice;

fn with(substitutions: &Substitutions, config: &str) -> Loaded {
    let options = Options { substitutions: substitutions.clone(), ..Options::default() };
    let text = format!("{SPOUT}config:\n{config}");
    load_files(&[("t.yaml", text.as_bytes())], &options).unwrap_or_else(|errors| panic!("{errors}"))
}

#[test]
fn no_value_changes_the_document_around_it() {
    let config = "  all:
    - <${v}>
    - '${v}'
    - \"${v}\"
    - [<${v}>, \"${v}\"]
    - |-
      ${v}
  after: 1 # ${unset}";
    for seed in 0..300 {
        let (value, mut substitutions) = (Dice(seed).awkward_text(), Substitutions::default());
        substitutions.set("v", &value);
        let (exact, within) = (Value::from(value.as_str()), Value::from(format!("<{value}>")));
        let pair = Value::List(vec![within.clone(), exact.clone()]);
        let expected = Value::List(vec![within, exact.clone(), exact.clone(), pair, exact]);
        let config = with(&substitutions, config).config;
        assert_eq!(
            Vec::from_iter(config.iter()),
            [("after", &Value::Int(1)), ("all", &expected)],
            "seed {seed}"
        );
    }
}

#[test]
fn a_placeholder_alone_has_the_type_of_its_value() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"n=5\r\nhosts=[\"a\", \"b:1\"]\nquoted=\"5\"\nlatin=\xe9\nunused=x")
        .unwrap();
    let mut substitutions = Substitutions::default();
    substitutions.add_properties(file.path()).unwrap();
    substitutions.set("password", "'5'");
    let config = "  all:
    - ${n}
    - '${n}'
    - ${hosts}
    - ${hosts[1]}/${hosts[0]}/${hosts[2]:-c}
    - ${quoted}
    - ${password}
    - ${latin}${unset:-}
    - ${unset:-http://a:1}
    - $${n} $$ ${} \u{100000}";
    let loaded = with(&substitutions, config);
    let expected =
        r#"[5, "5", ["a", "b:1"], "b:1/a/c", "5", "'5'", "é", "http://a:1", "${n} $$ ${} "#;
    let expected = crate::definition::config_value(&format!("{expected}\u{100000}\"]"));
    assert_eq!(loaded.config.get("all"), Some(&expected));
    assert_eq!(
        Vec::from_iter(loaded.substitutions.keys()),
        ["hosts", "latin", "n", "password", "quoted"]
    );
    assert_eq!(with(&loaded.substitutions, config).config, loaded.config);
}

#[test]
fn an_unknown_placeholder_is_one_error_and_later_columns_stay_right() {
    assert_reports(
        "spouts: [{id: s, command: [a, 'x »${ENV-UNSET} »${b}'], parallelism: »${n}, fields: [${long.name:-é}], »oops: 1}]",
        &["variable UNSET is not set", "--set b=VALUE", "${n} has no value", "no key \"oops\""],
    );
    assert_reports("spouts: [{id: s, command: a, parallelism: »${n:-many}}]", &["found \"many\""]);
}

#[test]
fn an_unknown_placeholder_in_a_config_is_not_also_of_the_wrong_type() {
    assert_reports(
        "config: {topology.workers: »${w}}
spouts: [{id: s, command: a, fields: [x], config: {topology.max.spout.pending: »${p}}}]",
        &["${w} has no value", "${p} has no value"],
    );
}

#[test]
fn blanks_after_a_property_count_only_in_quotes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "n = 2 \t\nyes = true \nname = a b ").unwrap();
    let mut substitutions = Substitutions::default();
    substitutions.add_properties(file.path()).unwrap();
    let loaded = with(&substitutions, "  all: [${n}, ${yes}, ${name}, '${name}']");
    let expected = crate::definition::config_value("[2, true, 'a b', 'a b ']");
    assert_eq!(loaded.config.get("all"), Some(&expected));
}
