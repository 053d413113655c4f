//! The part of a task that outlives its instances, and that its contexts, handles and held tuples
//! share.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;

use super::batch_marks::BatchMarks;
use crate::component::{FailKind, FailReason, Failure};
use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::ack::AckUpdate;
use crate::runtime::markers::Marker;
use crate::runtime::queue::{AckMessage, Channel, Mailbox};
use crate::runtime::run::{Counters, Deployment, Run};
use crate::time::Time;
use crate::topology::plan::{ComponentPlan, Plan};
use crate::tuple::row::Root;
use crate::tuple::view::Source;
use crate::tuple::{TaskId, Tuple};

pub(crate) struct TaskCore {
    run: Arc<Run>,
    deployment: Arc<Deployment>,
    /// The position of the task's component in the plan.
    component: usize,
    mailbox: Arc<Mailbox>,
    pub(super) inputs: Vec<TaskInput>,
    /// For each link of the component, a channel to each task at its other end.
    outputs: Vec<Vec<Arc<Channel>>>,
    /// One for each stream of the component.
    sources: Arc<[Arc<Source>]>,
    /// The task has at some time told its outputs that it is dry.
    dry: AtomicBool,
    pause_wanted: AtomicBool,
    /// Why the instance died, while it is being dropped.
    cause_of_death: Mutex<Option<String>>,
    /// How many tuples the bolt holds.
    held: AtomicUsize,
    /// The bolt has asked for a handle, so another thread may settle what it holds.
    has_handle: AtomicBool,
    pub(super) batch_marks: BatchMarks,
}

/// A channel into a task, with what is needed to read its rows.
pub(crate) struct TaskInput {
    pub(crate) channel: Arc<Channel>,
    /// The sender's streams.
    pub(crate) sources: Arc<[Arc<Source>]>,
    pub(crate) usual_stream: usize,
    pub(crate) within_cycle: bool,
    /// The position of the sender's component in the plan.
    pub(crate) from: usize,
    pub(crate) markers_only: bool,
}

impl TaskCore {
    pub(crate) fn new(
        run: Arc<Run>,
        deployment: Arc<Deployment>,
        (component, task): (usize, TaskId),
        inputs: Vec<TaskInput>,
        outputs: Vec<Vec<Arc<Channel>>>,
        sources: Arc<[Arc<Source>]>,
    ) -> Arc<Self> {
        let mailbox = deployment.mailbox(task).clone();
        let (dry, pause_wanted, cause_of_death, held, has_handle, batch_marks) = Default::default();
        Arc::new(Self {
            run,
            deployment,
            component,
            mailbox,
            inputs,
            outputs,
            sources,
            dry,
            pause_wanted,
            cause_of_death,
            held,
            has_handle,
            batch_marks,
        })
    }

    pub(crate) fn id(&self) -> TaskId {
        self.mailbox.task()
    }

    /// The task's position among those of its component.
    pub(crate) fn index(&self) -> usize {
        self.id().slot() - self.component().tasks[0].slot()
    }

    pub(crate) fn run(&self) -> &Arc<Run> {
        &self.run
    }

    pub(crate) fn deployment(&self) -> &Deployment {
        &self.deployment
    }

    pub(crate) fn plan(&self) -> &Plan {
        self.run.plan()
    }

    pub(crate) fn component(&self) -> &ComponentPlan {
        &self.plan().components[self.component]
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.component().settings
    }

    pub(crate) fn counters(&self) -> &Counters {
        self.run.counters(self.component)
    }

    #[inline]
    pub(crate) fn mailbox(&self) -> &Arc<Mailbox> {
        &self.mailbox
    }

    pub(crate) fn mailbox_of(&self, task: TaskId) -> &Arc<Mailbox> {
        self.deployment.mailbox(task)
    }

    pub(crate) fn now(&self) -> Time {
        self.mailbox.executor().driver().now()
    }

    pub(crate) fn sources(&self) -> &[Arc<Source>] {
        &self.sources
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Arc<Channel>> {
        self.outputs.iter().flatten()
    }

    /// The outputs that stay within the task's cycle, or those that do not.
    pub(super) fn outputs_where(&self, within_cycle: bool) -> impl Iterator<Item = &Arc<Channel>> {
        let links = self.component().links.iter().zip(&self.outputs);
        links
            .filter(move |(link, _)| link.within_cycle == within_cycle)
            .flat_map(|(_, channels)| channels)
    }

    pub(crate) fn outputs_to_batch_bolts(&self) -> impl Iterator<Item = &Arc<Channel>> {
        let links = self.component().links.iter().zip(&self.outputs);
        let leading = links.filter(|(link, _)| {
            !link.markers_only && self.plan().components[link.to].leads_to_batch_bolt
        });
        leading.flat_map(|(_, channels)| channels)
    }

    /// A state spout whose table this task reads, and which has not loaded it yet.
    pub(crate) fn awaited_table(&self) -> Option<&str> {
        let loaded =
            |id: &&String| self.deployment.table(id).is_some_and(|table| table.is_loaded());
        self.component().tables.iter().find(|id| !loaded(id)).map(String::as_str)
    }

    /// For each input, whether it brings watermarks.
    pub(crate) fn inputs_with_watermarks(&self) -> impl Iterator<Item = bool> {
        self.inputs
            .iter()
            .map(|input| !input.within_cycle && self.plan().components[input.from].sends_watermarks)
    }

    pub(crate) fn on_hold(&self, tuple: &Tuple) {
        self.held.fetch_add(1, SeqCst);
        if let Some(batch) = self.batch_of(tuple) {
            self.batch_marks.hold(batch);
        }
    }

    /// Batch ends and barriers wait for held tuples, so the last one wakes the task.
    pub(crate) fn on_release(&self, tuple: &Tuple) {
        let last_of_batch =
            self.batch_of(tuple).is_some_and(|batch| self.batch_marks.release(batch));
        if self.held.fetch_sub(1, SeqCst) == 1 && self.mailbox.is_aligning() || last_of_batch {
            self.mailbox.wake();
        }
    }

    pub(super) fn held(&self) -> usize {
        self.held.load(SeqCst)
    }

    pub(crate) fn note_handle(&self) {
        self.has_handle.store(true, SeqCst);
    }

    pub(super) fn has_handle(&self) -> bool {
        self.has_handle.load(SeqCst)
    }

    /// Whether this task will never finish the attempt.
    pub(crate) fn is_batch_over(&self, attempt: Root) -> bool {
        self.batch_marks.is_over(attempt)
    }

    /// The attempt that a tuple belongs to, if this task has to know when that ends.
    fn batch_of(&self, tuple: &Tuple) -> Option<Root> {
        Some(tuple.row().batch().filter(|_| self.component().leads_to_batch_bolt)?.attempt)
    }

    /// Sends a marker after everything that has been flushed.
    pub(crate) fn broadcast(&self, marker: &Marker) {
        self.dry.fetch_or(*marker == Marker::Flush, SeqCst);
        self.outputs_where(false).for_each(|channel| channel.send_marker(marker.clone()));
    }

    /// After an emit from another thread, a dry task has to say so again.
    pub(crate) fn wake_if_dry(&self) {
        if self.dry.load(SeqCst) || self.component().cycle.is_some() {
            self.mailbox.wake();
        }
    }

    pub(crate) fn check_still_running(&self) -> Result<()> {
        if self.mailbox.is_closed() {
            self.counters().lost.add(u64::from(!self.deployment.is_halted()));
            return Err(self.stopped());
        }
        Ok(())
    }

    #[cold]
    pub(crate) fn stopped(&self) -> Error {
        Error::new(ErrorKind::Stopped, format!("{self} has stopped, so it cannot emit"))
    }

    pub(crate) fn tell_spout(&self, root: Root, update: AckUpdate) {
        self.mailbox_of(root.spout()).post_ack(AckMessage::One(root, update));
    }

    pub(crate) fn reason(&self, kind: FailKind, message: String) -> FailReason {
        FailReason::at(kind, &self.component().id, self.id(), message)
    }

    /// Fails a tuple's trees. If it has none then nobody will replay it, so it counts as lost.
    pub(crate) fn fail(&self, tuple: &Tuple, failure: &Failure) {
        let kind = match failure {
            _ if failure.is_panic() => FailKind::Panicked,
            _ if failure.is_transient() => FailKind::Transient,
            _ => FailKind::Failed,
        };
        // A panic is reported once: by whoever restarts the task, or here before a rollback.
        if !failure.is_panic() || self.deployment.checkpoints().is_some() {
            self.report(failure);
        }
        if !self.fail_trees(tuple, || self.reason(kind, failure.to_string())) && !tuple.is_tick() {
            match self.deployment.checkpoints() {
                Some(_) => self.roll_back("failed a tuple", failure),
                None => self.counters().lost.add(1),
            }
        }
        if failure.is_transient() {
            self.ask_for_pause();
        }
    }

    /// Takes the whole topology back to its last checkpoint, because this task did `what`.
    pub(super) fn roll_back(&self, what: &str, cause: &Failure) {
        self.deployment.roll_back(format!("{self} {what}: {cause}"), cause.is_transient());
    }

    /// Fails the trees of a tuple that got no verdict. An untracked tuple needs none.
    pub(crate) fn fail_as_dropped(&self, tuple: &Tuple) {
        if std::thread::panicking() && self.deployment.checkpoints().is_some() && self.has_handle()
        {
            self.roll_back("lost a tuple", &"a thread panicked while it held the tuple".into());
        }
        self.fail_trees(tuple, || match self.cause_of_death.lock().clone() {
            Some(cause) => self.reason(FailKind::Panicked, cause),
            None if std::thread::panicking() => {
                self.reason(FailKind::Panicked, "panicked while it held the tuple".to_owned())
            }
            None => {
                let message = "dropped a tuple without calling ack or fail";
                if !self.mailbox.is_closed() {
                    self.report(&message.into());
                }
                self.reason(FailKind::Dropped, message.to_owned())
            }
        });
    }

    /// Says whether the tuple had any trees.
    fn fail_trees(&self, tuple: &Tuple, reason: impl Fn() -> FailReason) -> bool {
        if let Some(batch) = self.batch_of(tuple) {
            self.batch_marks.fail(batch);
        }
        let mut shared = None;
        for (root, _) in tuple.row().trees() {
            self.tell_spout(root, AckUpdate::Fail(shared.get_or_insert_with(&reason).clone()));
        }
        shared.is_some()
    }

    /// Runs `discard`, during which dropped tuples fail with `cause`.
    pub(super) fn dying_of(&self, cause: &Failure, discard: impl FnOnce()) {
        *self.cause_of_death.lock() = Some(cause.to_string());
        discard();
        *self.cause_of_death.lock() = None;
    }

    pub(crate) fn ask_for_pause(&self) {
        self.pause_wanted.store(true, SeqCst);
        self.mailbox.interrupt();
    }

    pub(super) fn take_pause_wanted(&self) -> bool {
        self.pause_wanted.load(SeqCst) && self.pause_wanted.swap(false, SeqCst)
    }

    /// Records a failure, and ends the topology if it is fatal.
    pub(crate) fn report(&self, failure: &Failure) {
        // What goes wrong while everything is being torn down is an effect, not a cause.
        if failure.is_quiet() || self.deployment.is_halted() {
            return;
        }
        self.run.record_error(self.component, self.id(), failure.to_string(), !failure.is_fatal());
        if failure.is_fatal() {
            self.end_run("failed", failure);
        }
    }

    /// Ends the topology, because this task did `what`.
    pub(super) fn end_run(&self, what: &str, cause: &Failure) {
        self.run.fail(Error::new(ErrorKind::TaskFailed, format!("{self} {what}: {cause}")));
    }

    pub(crate) fn log_debug(&self, what: fmt::Arguments) {
        crate::log::info(self.run.name(), format_args!("{self} {what}"));
    }
}

impl fmt::Display for TaskCore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plan().describe(self.id()).fmt(f)
    }
}
