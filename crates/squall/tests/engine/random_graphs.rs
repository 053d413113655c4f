//! Acking over random graphs, checked against a ledger that the engine knows nothing of.
//!
//! Components write to the ledger just before they tell the engine. So at the moment that a spout
//! hears a verdict, the ledger must already justify it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use squall::{AckHandler, Anchors, Bolt, Component, Config, FailKind, FailReason, Failure};
use squall::{Grouping, HeldTuple, Input, Next, OutputCollector, Settle, Spout};
use squall::{SpoutOutputCollector, TopologyBuilder, TopologyContext, Tuple};

use crate::fixtures::*;

const SPOUTS: usize = 2;
const ROOTS_PER_TASK: usize = 12;
/// With `MOST_EMITS`, this keeps cycles and fan-out finite.
const MOST_HOPS: usize = 5;
const MOST_EMITS: usize = 1500;

#[derive(Clone, Debug)]
struct Node {
    tasks: usize,
    /// By source: the spouts and then the bolts, counted round if there are fewer.
    inputs: BTreeMap<usize, Grouping>,
    children: usize,
    /// How many inputs it holds and anchors each child to; 0 settles them without holding.
    group: usize,
    through_handle: bool,
    /// It fails or drops the tuples whose serial number this divides.
    spoils_every: Option<usize>,
    long_values: bool,
}

fn node() -> impl Strategy<Value = Node> {
    let grouping = select(vec![
        Grouping::Shuffle,
        Grouping::Fields(["serial"].into()),
        Grouping::PartialKey(["serial"].into()),
        Grouping::Global,
        Grouping::All,
        Grouping::None,
        Grouping::LocalFirst,
    ]);
    let inputs = btree_map(prop_oneof![0..SPOUTS + 1, 0..8usize], grouping, 1..3);
    let spoils_every = proptest::option::weighted(0.3, 5..60usize);
    (1..4usize, inputs, 0..4usize, 0..4usize, any::<(bool, bool)>(), spoils_every).prop_map(
        |(tasks, inputs, children, group, (through_handle, long_values), spoils_every)| Node {
            tasks,
            inputs,
            children,
            group,
            through_handle,
            spoils_every,
            long_values,
        },
    )
}

#[derive(Default)]
struct Ledger {
    /// By serial number, the roots that a tuple descends from and its hops from the farthest.
    emits: Vec<(BTreeSet<usize>, usize)>,
    trees: BTreeMap<usize, Tree>,
    violations: Vec<String>,
}

#[derive(Debug, Default)]
struct Tree {
    unsettled: usize,
    spoilt: bool,
    verdicts: usize,
}

impl Ledger {
    fn record_emit(&mut self, roots: BTreeSet<usize>, hops: usize, copies: usize) -> usize {
        roots.iter().for_each(|root| self.trees.entry(*root).or_default().unsettled += copies);
        self.emits.push((roots, hops));
        self.emits.len() - 1
    }

    fn record_child(&mut self, parents: &[usize], copies: usize) -> Option<usize> {
        let parents = parents.iter().map(|serial| &self.emits[*serial]);
        let hops = parents.clone().map(|(_, hops)| hops + 1).max()?;
        let roots = parents.flat_map(|(roots, _)| roots).copied().collect();
        (hops <= MOST_HOPS && self.emits.len() < MOST_EMITS)
            .then(|| self.record_emit(roots, hops, copies))
    }

    fn record_settled(&mut self, serial: usize, spoilt: bool) {
        for root in &self.emits[serial].0 {
            let tree = self.trees.get_mut(root).unwrap();
            tree.unsettled -= 1;
            tree.spoilt |= spoilt;
        }
    }

    fn check_verdict(&mut self, root: usize, failure: Option<FailKind>) {
        let tree = self.trees.get_mut(&root).unwrap();
        tree.verdicts += 1;
        let justified = match failure {
            None => tree.unsettled == 0 && !tree.spoilt,
            Some(kind) => tree.spoilt && matches!(kind, FailKind::Failed | FailKind::Dropped),
        };
        if !justified {
            let verdict = failure.map_or("ack".to_owned(), |kind| format!("{kind:?}"));
            self.violations.push(format!("root {root} heard {verdict} as {tree:?}"));
        }
    }
}

#[derive(Clone)]
struct Source {
    ledger: Arc<Mutex<Ledger>>,
    roots: Range<usize>,
    copies: usize,
    with_handler: bool,
}

impl Component for Source {}

impl Spout for Source {
    type MessageId = usize;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<usize>) -> Result<Next, Failure> {
        let Some(root) = self.roots.next() else { return Ok(Next::Done) };
        let serial = self.ledger.lock().record_emit([root].into(), 0, self.copies);
        out.emit((serial, ""), root)?;
        Ok(Next::More)
    }

    fn ack(&mut self, root: usize) -> Outcome {
        self.ledger.lock().check_verdict(root, None);
        Ok(())
    }

    fn fail(&mut self, root: usize, reason: &FailReason) -> Outcome {
        self.ledger.lock().check_verdict(root, Some(reason.kind()));
        Ok(())
    }

    fn ack_handler(&mut self) -> Option<Box<dyn AckHandler<usize>>> {
        self.with_handler.then(|| Box::new(self.clone()) as _)
    }
}

impl AckHandler<usize> for Source {
    fn ack(&mut self, root: usize) -> Outcome {
        Spout::ack(self, root)
    }

    fn fail(&mut self, root: usize, reason: &FailReason) -> Outcome {
        Spout::fail(self, root, reason)
    }
}

struct Step {
    ledger: Arc<Mutex<Ledger>>,
    node: Node,
    copies: usize,
    held: Vec<HeldTuple>,
}

fn serial_of(tuple: &Tuple) -> usize {
    tuple.get("serial").unwrap()
}

impl Step {
    fn emit_children(
        &self,
        parents: &[usize],
        anchors: impl Anchors,
        out: &mut OutputCollector,
    ) -> Outcome {
        let padding = if self.node.long_values { "too long to lie in its cell" } else { "" };
        for _ in 0..self.node.children {
            let Some(serial) = self.ledger.lock().record_child(parents, self.copies) else { break };
            match self.node.through_handle {
                true => out.handle().emit(&anchors, (serial, padding))?,
                false => out.emit(&anchors, (serial, padding))?,
            }
        }
        Ok(())
    }

    /// Fails or drops the tuple if it is due that, and otherwise gives it back to be acked.
    fn judge<T: Settle>(&self, serial: usize, tuple: T, out: &mut OutputCollector) -> Option<T> {
        let spoilt = self.node.spoils_every.is_some_and(|every| serial.is_multiple_of(every));
        self.ledger.lock().record_settled(serial, spoilt);
        if !spoilt {
            return Some(tuple);
        }
        if !serial.is_multiple_of(3) {
            out.fail(tuple, Failure::quiet("spoilt"));
        }
        None
    }
}

impl Component for Step {}

impl Bolt for Step {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Outcome {
        if self.node.group > 0 {
            self.held.push(input.hold());
            return if self.held.len() == self.node.group { self.finish(out) } else { Ok(()) };
        }
        let serial = serial_of(&input);
        self.emit_children(&[serial], &input, out)?;
        self.judge(serial, input, out).into_iter().for_each(|input| out.ack(input));
        Ok(())
    }

    fn finish(&mut self, out: &mut OutputCollector) -> Outcome {
        let held = std::mem::take(&mut self.held);
        self.emit_children(&Vec::from_iter(held.iter().map(|tuple| serial_of(tuple))), &held, out)?;
        for tuple in held {
            match self.judge(serial_of(&tuple), tuple, out) {
                Some(tuple) if self.node.through_handle => out.handle().ack(tuple),
                Some(tuple) => out.ack(tuple),
                None => {}
            }
        }
        Ok(())
    }
}

fn build(mut nodes: Vec<Node>, ledger: &Arc<Mutex<Ledger>>) -> TopologyBuilder {
    let components = SPOUTS + nodes.len();
    let mut copies = vec![0; components];
    for node in &mut nodes {
        let inputs = std::mem::take(&mut node.inputs).into_iter();
        node.inputs = inputs.map(|(source, grouping)| (source % components, grouping)).collect();
        for (source, grouping) in &node.inputs {
            copies[*source] += if *grouping == Grouping::All { node.tasks } else { 1 };
        }
    }
    let mut builder = TopologyBuilder::new();
    for (position, &copies) in copies[..SPOUTS].iter().enumerate() {
        let ledger = ledger.clone();
        let source = move |context: &TopologyContext| -> Result<_, Failure> {
            let first = context.task_id().get() as usize * ROOTS_PER_TASK;
            let roots = first..first + ROOTS_PER_TASK;
            Ok(Source { ledger: ledger.clone(), roots, copies, with_handler: position == 1 })
        };
        builder.set_spout(position.to_string(), source, 2).output_fields(["serial", "padding"]);
    }
    for (position, node) in (SPOUTS..).zip(nodes) {
        let (ledger, copies, own) = (ledger.clone(), copies[position], node.clone());
        let step =
            move || Step { ledger: ledger.clone(), node: own.clone(), copies, held: Vec::new() };
        let mut bolt = builder.set_bolt(position.to_string(), step, 2).tasks(node.tasks);
        for (source, grouping) in node.inputs {
            bolt = bolt.grouping(source.to_string(), grouping);
        }
        bolt.output_fields(["serial", "padding"]);
    }
    builder
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn each_root_hears_the_one_verdict_that_its_descendants_justify(
        nodes in vec(node(), 1..6),
        queue_bytes in select(vec![64, 1024, 1 << 16]),
        threads in 1..4usize,
    ) {
        let ledger = Arc::default();
        let config = Config::new().with_queue_bytes(queue_bytes);
        let run = Running::on_threads(threads, config, build(nodes, &ledger));
        eventually(|| {
            run.wait_timeout(ms(5)).is_some() || !ledger.lock().violations.is_empty()
        });
        prop_assert_eq!(ledger.lock().violations.first().cloned(), None);

        let counts = run.completion().counts();
        let trees = &ledger.lock().trees;
        let spoilt = trees.values().filter(|tree| tree.spoilt).count();
        prop_assert_eq!(trees.len(), SPOUTS * 2 * ROOTS_PER_TASK);
        prop_assert!(trees.values().all(|t| (t.unsettled, t.verdicts) == (0, 1)), "{:?}", trees);
        prop_assert_eq!(counts.failed as usize, spoilt);
        prop_assert_eq!((counts.restarts, counts.lost), (0, 0));
    }
}
