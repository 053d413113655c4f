//! From a plan to executors, mailboxes, channels and tasks.

use std::sync::Arc;

use super::{Deployment, Run};
use crate::runtime::checkpoint::{Board, Coordinator};
use crate::runtime::queue::{Channel, Flow, Limits, Mailbox, SpoutGate};
use crate::runtime::scheduler::Executor;
use crate::runtime::task::{TaskCore, TaskInput};
use crate::state::Table;
use crate::topology::Code;
use crate::topology::plan::{ComponentPlan, Plan};
use crate::tuple::TaskId;
use crate::tuple::view::Source;

/// Tasks that are joined up and not yet started.
pub(super) struct Wiring {
    pub(super) deployment: Arc<Deployment>,
    /// By task.
    pub(super) cores: Vec<Arc<TaskCore>>,
}

impl Wiring {
    pub(super) fn new(run: &Arc<Run>) -> Self {
        let plan = run.plan();
        let deployment = deploy(run);
        let mut inputs: Vec<Vec<TaskInput>> = (0..plan.task_count()).map(|_| Vec::new()).collect();
        let mut senders = Vec::new();
        for (position, component) in plan.components.iter().enumerate() {
            for &task in &component.tasks {
                let sources = sources(component, task);
                let outputs = connect(plan, &deployment, (position, task), &sources, &mut inputs);
                senders.push(((position, task), outputs, sources));
            }
        }
        let cores = senders.into_iter().zip(inputs).map(|((place, outputs, sources), inputs)| {
            TaskCore::new(run.clone(), deployment.clone(), place, inputs, outputs, sources)
        });
        Self { cores: cores.collect(), deployment }
    }

    pub(super) fn start(&self, run: &Arc<Run>, code: &Code, recovering: bool) {
        if let Some(board) = self.deployment.checkpoints() {
            self.deployment.task_began(TaskId::SYSTEM);
            let coordinator =
                Coordinator::new(run.clone(), self.deployment.clone(), board.clone(), recovering);
            board.coordinator().start(vec![Box::new(coordinator)]);
        }
        for component in &run.plan().components {
            let factory = &code.tasks[&component.id];
            for range in &component.executors {
                let ids = &component.tasks[range.clone()];
                let tasks = ids.iter().map(|task| factory.make(self.cores[task.slot()].clone()));
                self.deployment.mailbox(ids[0]).executor().start(tasks.collect());
            }
        }
    }
}

fn deploy(run: &Run) -> Arc<Deployment> {
    let (mut mailboxes, mut spouts) = (Vec::new(), Vec::new());
    for component in &run.plan().components {
        for range in &component.executors {
            let executor = Executor::new(run.driver().clone());
            for &task in &component.tasks[range.clone()] {
                let mailbox = Mailbox::new(task, executor.clone());
                spouts.extend(component.is_spout.then(|| mailbox.clone()));
                mailboxes.push(mailbox);
            }
        }
    }
    // Each task holds the gate until it has started, so that no tuple's time runs out, and no
    // input is consumed, while a bolt is still connecting or is about to fail.
    let gate = Arc::new(SpoutGate::new(mailboxes.len(), spouts));
    let tables = run.plan().spec().state_spouts().keys().map(|id| (id.clone(), Table::default()));
    let board = || Arc::new(Board::new(Executor::new(run.driver().clone())));
    Deployment::new(
        mailboxes,
        gate,
        run.plan().settings.checkpoints.then(board),
        tables.collect(),
        run.overseer.clone(),
    )
}

fn sources(component: &ComponentPlan, task: TaskId) -> Arc<[Arc<Source>]> {
    let streams = component.streams.iter();
    streams
        .map(|s| Arc::new(Source { stream: s.id.clone(), task, fields: s.fields.clone() }))
        .collect()
}

/// Makes the channels out of one task, and adds each to its receiver's `inputs`.
fn connect(
    plan: &Plan,
    deployment: &Deployment,
    (from, task): (usize, TaskId),
    sources: &Arc<[Arc<Source>]>,
    inputs: &mut [Vec<TaskInput>],
) -> Vec<Vec<Arc<Channel>>> {
    let (component, mut outputs) = (&plan.components[from], Vec::new());
    for link in &component.links {
        let targets = &plan.components[link.to].tasks;
        let limits = Limits::new(&component.settings, targets.len(), link.closes_cycle);
        let channels = targets.iter().map(|&target| {
            let flow = match link.closes_cycle {
                true => Flow::Backward(deployment.spout_gate().clone()),
                false => Flow::Forward,
            };
            let (sender, receiver) = (deployment.mailbox(task), deployment.mailbox(target));
            let inputs = &mut inputs[target.slot()];
            let channel =
                Channel::new(sender.clone(), receiver.clone(), inputs.len(), flow, limits);
            inputs.push(TaskInput {
                channel: channel.clone(),
                sources: sources.clone(),
                usual_stream: link.usual_stream,
                within_cycle: link.within_cycle,
                from,
                markers_only: link.markers_only,
            });
            channel
        });
        outputs.push(channels.collect());
    }
    outputs
}
