//! Tasks and executors, and the order of a spout's callbacks.

use squall::{BasicOutputCollector, Component, Config, Failure, LocalCluster, Next, Spout};
use squall::{SpoutOutputCollector, TaskId, TopologyBuilder, TopologyContext, Tuple};

use crate::fixtures::*;

#[test]
fn task_ids_run_from_one_over_the_components_sorted_by_id() {
    let (mut builder, _) = Numbers::new(0..0).topology();
    let contexts = Log::default();
    let factory = |contexts: Log<TopologyContext>| {
        move |context: &TopologyContext| -> Result<_, Failure> {
            contexts.push(context.clone());
            Ok(Holder::holding())
        }
    };
    let capped = Config::new().with_max_task_parallelism(2);
    builder.set_bolt("zebra", factory(contexts.clone()), 5).config(capped);
    builder.set_bolt("apple", factory(contexts.clone()), 2).tasks(3);
    builder.set_bolt("Zulu", factory(contexts.clone()), 4).tasks(1);
    complete(Config::new(), builder);

    let mut contexts = contexts.take();
    contexts.sort_by_key(TopologyContext::task_id);
    let places = contexts
        .iter()
        .map(|c| (c.task_id().get(), c.component_id(), c.task_index(), c.task_count()));
    let expected = [
        (1, "Zulu", 0, 1),
        (2, "apple", 0, 3),
        (3, "apple", 1, 3),
        (4, "apple", 2, 3),
        (6, "zebra", 0, 2),
        (7, "zebra", 1, 2),
    ];
    assert_eq!(Vec::from_iter(places), expected);
    let context = &contexts[0];
    assert_eq!(context.component_tasks("zebra"), [6, 7].map(TaskId::new));
    assert_eq!(context.component_tasks("nobody"), []);
    let owners = [-1, 0, 5, 8].map(|id| context.component_of(TaskId::new(id)));
    assert_eq!(owners, [None, None, Some("numbers"), None]);
    assert_eq!(context.topology_name(), "test");
}

#[test]
fn tasks_that_share_an_executor_have_their_own_state_and_never_overlap() {
    let mut builder = TopologyBuilder::new();
    builder.set_spout("numbers", || Numbers::new(0..40), 1).tasks(3);
    let ((firsts, record), calls, mut mine) = (Log::<i32>::pair(), Tally::default(), 0);
    let alone = move |input: &Tuple, _: &mut BasicOutputCollector| {
        let before = calls.bump();
        mine += 1;
        if mine == 30 {
            record.push(input.target_task().get());
            std::thread::sleep(ms(10));
        }
        if calls.get() == before + 1 { Ok(()) } else { Err(Failure::fatal("calls overlapped")) }
    };
    builder.set_fn_bolt("alone", alone, 1).tasks(4).shuffle_grouping("numbers");
    assert_eq!(complete(Config::new(), builder).counts().acked, 120);
    assert_eq!(firsts.sorted(), [1, 2, 3, 4]);
}

/// Emits one tuple, and logs each callback but `next_tuple`.
struct Diarist {
    events: Log<&'static str>,
    emitted: bool,
}

impl Diarist {
    fn note(&self, event: &'static str) -> Outcome {
        self.events.push(event);
        Ok(())
    }
}

impl Component for Diarist {}

impl Spout for Diarist {
    type MessageId = ();

    fn open(&mut self, _: &TopologyContext) -> Outcome {
        self.note("open")
    }

    fn activate(&mut self) -> Outcome {
        self.note("activate")
    }

    fn deactivate(&mut self) -> Outcome {
        self.note("deactivate")
    }

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        if !std::mem::replace(&mut self.emitted, true) {
            out.emit((0,), ())?;
        }
        Ok(Next::Wait)
    }

    fn ack(&mut self, (): ()) -> Outcome {
        self.note("ack")
    }

    fn close(&mut self) -> Outcome {
        self.note("close")
    }
}

#[test]
fn a_spout_submitted_inactive_opens_at_activation_and_hears_verdicts_while_inactive() {
    let (mut builder, held, (events, log)) = (TopologyBuilder::new(), Log::default(), Log::pair());
    let diarist = move || {
        log.push("make");
        Diarist { events: log.clone(), emitted: false }
    };
    builder.set_spout("diarist", diarist, 1).output_fields(["n"]);
    builder.set_bolt("hold", Scripted::handing_to(&held).factory(), 1).shuffle_grouping("diarist");
    let (cluster, topology) = (LocalCluster::new().unwrap(), builder.create_topology().unwrap());
    cluster.submit_inactive("diary", Config::new(), topology).unwrap();
    std::thread::sleep(ms(50));
    assert_eq!(events.len(), 0);

    cluster.activate("diary").unwrap();
    cluster.activate("diary").unwrap();
    held.wait_for(1);
    cluster.deactivate("diary").unwrap();
    events.wait_for(4);
    held.take().into_iter().for_each(|(tuple, out)| out.ack(tuple));
    events.wait_for(5);
    cluster.activate("diary").unwrap();
    events.wait_for(6);
    cluster.kill("diary", DEADLINE).unwrap();
    let expected = "make open activate deactivate ack activate deactivate close";
    assert_eq!(events.all().join(" "), expected);
}
