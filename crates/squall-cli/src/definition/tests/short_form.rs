use squall::{Config, Grouping, Value};

use super::flux::{command, groupings};
use super::{SPOUT, load_files, loaded};
use crate::definition::Options;

#[test]
fn a_command_in_one_line_is_split_as_a_shell_would() {
    let loaded =
        loaded(r#"spouts: [{id: s, command: "python3 'my spout.py' $HOME", env: {A: 007, B: }}]"#);
    assert_eq!(command(&loaded, "s").argv(), ["python3", "my spout.py", "$HOME"]);
    assert_eq!(Vec::from_iter(command(&loaded, "s").get_envs().values()), ["007", ""]);
}

#[test]
fn from_lists_inputs_whose_own_grouping_wins_over_the_bolts() {
    let loaded = loaded(
        "spouts: [{id: s, command: cat, fields: a, streams: {side: [a]}, retries: 2}]
bolts:
  - id: b
    command: cat
    from: [s, {component: s, stream: side, grouping: all}, {component: s, stream: dead_letter, grouping: {partial_key: error}}]
    grouping: {fields: a}",
    );
    let expected =
        [Grouping::Fields(["a"].into()), Grouping::All, Grouping::PartialKey(["error"].into())];
    assert_eq!(groupings(&loaded, "b"), expected);
}

#[test]
fn retries_and_watermarks_take_a_value_or_a_map() {
    let loaded = loaded(
        "spouts:
  - {id: short, command: cat, fields: t, retries: 2, watermarks: t}
  - {id: long, command: cat, fields: t, retries: {limit: 5, first_wait: 1m}, watermarks: {field: t, max_lag: 1.5, idle_after: 20ms}}",
    );
    let values = |id: &str| {
        let keys = [
            "squall.retry.limit",
            "squall.retry.first.wait.ms",
            "squall.retry.longest.wait.ms",
            "squall.watermark.field",
            "topology.bolts.tuple.timestamp.max.lag.ms",
            "squall.watermark.idle.ms",
        ];
        keys.map(|key| {
            loaded.topology.spec().common(id).unwrap().config().get(key).unwrap().to_string()
        })
    };
    assert_eq!(values("short"), ["2", "100", "30000", "t", "0", "null"]);
    assert_eq!(values("long"), ["5", "60000", "60000", "t", "1500", "20"]);
}

#[test]
fn a_steps_fields_follow_from_its_inputs_in_whatever_order_they_are_written() {
    let loaded = loaded(
        "spouts: [{id: s, command: cat, fields: [a, b, c]}]
bolts:
  - {id: last, filter: b > 0, from: [first, again]}
  - {id: first, filter: a > 0, from: s}
  - {id: again, command: cat, fields: [c, b, z], from: last}",
    );
    let fields = loaded.topology.spec().stream(&"last".into()).unwrap().output_fields();
    assert_eq!(fields, &["b", "c"].into());
}

#[test]
fn the_name_is_the_files_unless_one_is_given_and_options_win() {
    let text = format!("{SPOUT}config: {{topology.workers: none, kept: 1}}");
    let mut options =
        Options { config: Config::new().with("topology.workers", 2), ..Options::default() };
    let loaded = load_files(&[("my.flow.yml", text.as_bytes())], &options).unwrap();
    assert_eq!(loaded.name, "my-flow");
    assert_eq!(
        Vec::from_iter(loaded.config.iter()),
        [("kept", &Value::Int(1)), ("topology.workers", &Value::Int(2))]
    );
    options.name = Some("given".to_owned());
    let named = format!("name: a/b\n{text}");
    assert_eq!(load_files(&[("t.yaml", named.as_bytes())], &options).unwrap().name, "given");
}
