//! Storm's key names, keys of one's own, and slips between the two.

use squall::{Component, Config, Failure, LocalCluster, TopologyContext, Tuple, Value};

use crate::fixtures::*;

#[test]
fn typed_methods_set_storms_keys() {
    let typed = Config::new()
        .with_message_timeout(ms(1500))
        .without_message_timeouts()
        .without_acking()
        .with_max_spout_pending(5)
        .with_tick_interval(ms(2000))
        .with_tasks(4)
        .with_max_task_parallelism(3)
        .with_debug();
    let by_key = serde_json::json!({
        "topology.message.timeout.secs": 1.5,
        "topology.enable.message.timeouts": false,
        "topology.acker.executors": 0,
        "topology.max.spout.pending": 5,
        "topology.tick.tuple.freq.secs": 2,
        "topology.tasks": 4,
        "topology.max.task.parallelism": 3,
        "topology.debug": true,
    });
    assert_eq!(typed, serde_json::from_value(by_key).unwrap());
}

#[test]
fn values_may_be_strings() {
    let (mut builder, verdicts) = Numbers::new(0..1).topology();
    builder.set_bolt("hoard", Holder::holding().factory(), 1).shuffle_grouping("numbers");
    complete(Config::new().with("topology.message.timeout.secs", " 0.05 "), builder);
    assert_mentions(&verdicts.failed.all()[0].1, &["50ms"]);
}

#[test]
fn each_value_of_the_wrong_kind_is_a_problem_that_names_its_key() {
    let wrong: [(&str, Value); 7] = [
        ("topology.message.timeout.secs", 0.into()),
        ("topology.tick.tuple.freq.secs", f64::NAN.into()),
        ("topology.max.spout.pending", (-1).into()),
        ("topology.tasks", 1.5.into()),
        ("topology.workers", "many".into()),
        ("topology.debug", 1.into()),
        ("squall.queue.bytes", vec![1].into()),
    ];
    let topology = Numbers::new(0..1).topology().0.create_topology().unwrap();
    let config = Config::from_iter(wrong.clone());
    let error = LocalCluster::new().unwrap().submit("test", config, topology).unwrap_err();
    assert_eq!(error.problems().len(), wrong.len());
    assert_mentions(error, &wrong.map(|(key, _)| key));
}

#[test]
fn extreme_values_do_not_upset_the_engine() {
    let config = Config::new()
        .with_message_timeout(std::time::Duration::MAX)
        .with_tick_interval(std::time::Duration::MAX)
        .with_max_spout_pending(usize::MAX)
        .with_queue_bytes(usize::MAX)
        .with_cycle_bytes(usize::MAX);
    let (mut builder, _) = Numbers::new(0..100).topology();
    builder.set_fn_bolt("sink", |_, _| Ok(()), 2).shuffle_grouping("numbers");
    assert_eq!(complete(config, builder).counts().acked, 100);
}

#[test]
fn a_near_miss_of_a_known_key_draws_a_warning_and_other_keys_do_not() {
    let (mut builder, _) = Numbers::new(0..1).topology();
    builder
        .set_fn_bolt("sink", |_, _| Ok(()), 1)
        .shuffle_grouping("numbers")
        .config(Config::new().with("topology.task", 2));
    let config = Config::new()
        .with("TOPOLOGY_MAX_SPOUT_PENDING", 5)
        .with("topology.message.timeout", 5)
        .with("database.url", "none")
        .with("debug", true);
    let run = start(config, builder);

    assert_eq!(run.warnings().len(), 3, "{:?}", run.warnings());
    assert_mentions(&run.warnings()[0], &[r#"did you mean "topology.max.spout.pending"?"#]);
    assert_mentions(&run.warnings()[1], &[r#"did you mean "topology.message.timeout.secs"?"#]);
    assert_mentions(&run.warnings()[2], &[r#""sink""#, r#"did you mean "topology.tasks"?"#]);
}

struct Configured;

impl Component for Configured {
    fn configuration() -> Config {
        Config::new().with("b", "component").with("c", "component")
    }
}

impl squall::BasicBolt for Configured {
    fn execute(&mut self, _: &Tuple, _: &mut squall::BasicOutputCollector) -> Outcome {
        Ok(())
    }
}

#[test]
fn the_builder_overrides_the_component_which_overrides_the_topology() {
    let (mut builder, _) = Numbers::new(0..0).topology();
    let (configs, record) = Log::pair();
    let factory = move |context: &TopologyContext| -> Result<_, Failure> {
        record.push(context.config().clone());
        Ok(Configured)
    };
    builder.set_basic_bolt("bolt", factory, 1).config(Config::new().with("c", "builder"));
    complete(["a", "b", "c"].into_iter().map(|key| (key, "topology")).collect(), builder);

    let config = configs.take().remove(0);
    assert_eq!(
        config,
        Config::from_iter([("a", "topology"), ("b", "component"), ("c", "builder")])
    );
    assert_eq!(config.get_as::<i64>("unset").unwrap(), None);
    assert_mentions(config.get_as::<i64>("a").unwrap_err(), &[r#"config key "a""#]);
}
