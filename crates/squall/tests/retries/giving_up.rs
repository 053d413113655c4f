//! Dead letters that a component makes itself, and retries that a spout has by default.

use std::sync::{Arc, Mutex};

use squall::testing::Simulation;
use squall::*;

type Outcome = Result<(), Failure>;
type Shared<T> = Arc<Mutex<Vec<T>>>;

/// Emits 1 to 3, and gives up on 2 if it is `picky`.
struct Numbers {
    last: i64,
    picky: bool,
    acked: Shared<i64>,
}

impl Component for Numbers {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["n"]);
    }
}

impl Spout for Numbers {
    type MessageId = i64;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<i64>) -> Result<Next, Failure> {
        if self.last == 3 {
            return Ok(Next::Done);
        }
        self.last += 1;
        match self.last {
            2 if self.picky => out.dead_letter(("two", 2), "line 2: no", 2)?,
            n => out.emit((n,), n)?,
        }
        Ok(Next::More)
    }

    fn ack(&mut self, id: i64) -> Outcome {
        self.acked.lock().unwrap().push(id);
        Ok(())
    }

    fn state(&mut self, state: &mut State) {
        state.value("last", &mut self.last);
    }
}

#[derive(Default)]
struct Rig {
    builder: TopologyBuilder,
    acked: Shared<i64>,
    letters: Shared<Values>,
}

impl Rig {
    fn spout(&mut self, picky: bool) -> SpoutDeclarer<'_> {
        let acked = self.acked.clone();
        self.builder.set_spout("in", move || Numbers { last: 0, picky, acked: acked.clone() }, 1)
    }

    /// Takes the dead letters of `from`, after it has failed some.
    fn morgue(&mut self, from: &str, failures: usize) {
        let (letters, tries) = (self.letters.clone(), Shared::default());
        let bury = move |letter: &Tuple, _: &mut BasicOutputCollector| {
            let mut tries = tries.lock().unwrap();
            tries.push(());
            if tries.len() <= failures {
                return Err("not now".into());
            }
            letters.lock().unwrap().push(letter.values());
            Ok(())
        };
        self.builder.set_fn_bolt("morgue", bury, 1).shuffle_grouping((from, DEAD_LETTER_STREAM));
    }

    /// Gives the topology, the ids acked and the letters.
    fn run(self, config: Config) -> Result<(TopologyHandle, Vec<i64>, Vec<Values>)> {
        let mut simulation = Simulation::new(1);
        let topology = simulation.submit("t", config, self.builder.create_topology()?)?;
        simulation.run(&topology)?;
        let mut acked = self.acked.lock().unwrap().clone();
        acked.sort();
        Ok((topology, acked, self.letters.lock().unwrap().clone()))
    }
}

struct Picky;

impl Component for Picky {}

impl Bolt for Picky {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Outcome {
        if input.get::<i64>("n")? == 2 {
            out.dead_letter(&input, "even")?;
        }
        out.ack(input);
        Ok(())
    }
}

#[cfg(feature = "tokio")]
impl AsyncBolt for Picky {
    async fn execute(&self, input: &Tuple, out: &mut AsyncOutputCollector) -> Outcome {
        if input.get::<i64>("n")? == 2 {
            out.dead_letter(input, "even")?;
        }
        Ok(())
    }
}

fn picky(input: &Tuple, out: &mut BasicOutputCollector) -> Outcome {
    if input.get::<i64>("n")? == 2 {
        out.dead_letter(input, "even")?;
    }
    Ok(())
}

#[test]
fn a_bolts_dead_letter_is_anchored_so_that_its_failure_replays_the_record() -> Outcome {
    let kinds: &[fn(&mut TopologyBuilder) -> BoltDeclarer<'_>] = &[
        |builder| builder.set_bolt("work", || Picky, 1),
        |builder| builder.set_fn_bolt("work", picky, 1),
        #[cfg(feature = "tokio")]
        |builder| builder.set_async_bolt("work", || Picky, 1),
    ];
    for add in kinds {
        let mut rig = Rig::default();
        rig.spout(false).retries(Retries::up_to(3).as_default());
        add(&mut rig.builder).dead_letters().shuffle_grouping("in");
        rig.morgue("work", 1);
        let (topology, acked, letters) = rig.run(Config::new())?;
        assert_eq!(letters, [values!["default", vec![2], "work", "even", 1]]);
        assert_eq!((acked, topology.counts().retries), (vec![1, 2, 3], 1));
    }
    Ok(())
}

#[test]
fn a_spouts_dead_letter_is_retried_as_it_is_and_counted_once() -> Outcome {
    let mut rig = Rig::default();
    rig.spout(true).retries(Retries::up_to(1));
    rig.morgue("in", 4);
    let (topology, acked, letters) = rig.run(Config::new())?;
    assert_eq!(letters, [values!["default", values!["two", 2], "in", "line 2: no", 1]]);
    assert_eq!((acked, topology.counts().dead_letters), (vec![1, 2, 3], 1));
    Ok(())
}

#[test]
fn dead_letters_that_nothing_takes_are_errors_and_their_records_are_acked() -> Outcome {
    let mut rig = Rig::default();
    rig.spout(true).retries(Retries::up_to(1).as_default());
    let refuse_3 = |input: &Tuple, _: &mut BasicOutputCollector| match input.get("n")? {
        3 => Err(Failure::quiet("three")),
        _ => Ok(()),
    };
    rig.builder.set_fn_bolt("work", refuse_3, 1).shuffle_grouping("in");
    let (topology, acked, _) = rig.run(Config::new())?;
    let errors = topology.errors();
    let errors: Vec<_> = errors.iter().map(ReportedError::message).collect();
    assert_eq!(errors, ["dead letter: line 2: no", "dead letter from \"work\": three"]);
    assert_eq!((acked, topology.counts().dead_letters), (vec![1, 2, 3], 2));
    Ok(())
}

#[test]
fn without_acks_default_retries_are_ignored_and_dead_letters_still_arrive() -> Outcome {
    let checkpoints = Config::new().with_checkpoints("simulated");
    for config in [checkpoints, Config::new().with("topology.acker.executors", 0)] {
        let mut rig = Rig::default();
        rig.spout(true).retries(Retries::up_to(1).as_default());
        rig.morgue("in", 0);
        let (topology, _, letters) = rig.run(config)?;
        assert_eq!((letters.len(), topology.counts().dead_letters), (1, 1));
    }
    Ok(())
}

#[test]
fn a_dead_letter_past_the_limits_of_a_tuple_is_logged() -> Outcome {
    let mut rig = Rig::default();
    let deepest = (0..MAX_DEPTH).fold(Value::Null, |inner, _| Value::List(vec![inner]));
    let feed = rig.builder.set_feed("in", ["deep"]);
    rig.builder
        .set_fn_bolt("work", |input, out| Ok(out.dead_letter(input, "too deep")?), 1)
        .dead_letters()
        .shuffle_grouping("in");
    rig.morgue("work", 0);
    feed.send((deepest,))?;
    feed.close();
    let (topology, _, letters) = rig.run(Config::new())?;
    assert_eq!((letters.len(), topology.counts().acked), (0, 1));
    assert_eq!(topology.errors()[0].message(), "dead letter: too deep");
    Ok(())
}
