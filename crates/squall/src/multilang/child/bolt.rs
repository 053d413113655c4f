//! Serving a bolt: the host's tuples come to it from spouts that stand in for their sources.
//!
//! Each is the root of a local tree with no other tuple in it. So that tree's verdict is the
//! bolt's, and follows the bolt's emits on the way to the host.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Served;
use super::link::Link;
use crate::component::{
    Component, FailKind, FailReason, Failure, Next, Spout, SpoutOutputCollector, TopologyContext,
};
use crate::error::Result;
use crate::local::TopologyHandle;
use crate::multilang::protocol::read::{Member, Object};
use crate::multilang::protocol::{Context, HEARTBEAT_STREAM, write::Message};
use crate::runtime::{Emission, Outside, TaskCore};
use crate::time::Time;
use crate::tuple::row::Root;
use crate::tuple::{SYSTEM_COMPONENT, TaskId, Value};

/// While this much waits for the bolt, the host's messages are left in the pipe.
const MOST_WAITING_BYTES: usize = 256 << 10;

/// How long the bolt gets for each step of ending, once the host has gone.
const DRAIN_TIME: Duration = Duration::from_secs(30);

/// The JSON that the host gave.
type Id = Box<[u8]>;

pub(super) struct ServedBolt {
    link: Arc<Link>,
    /// By source: the host's id of each task, and the mirror's.
    sources: BTreeMap<String, Vec<(TaskId, TaskId)>>,
    task: TaskId,
    waker: OnceLock<Waker>,
    inbox: Mutex<Inbox>,
    taken: Condvar,
    ids: Mutex<HashMap<Root, Id>>,
}

#[derive(Default)]
struct Inbox {
    /// By stand-in.
    queues: BTreeMap<TaskId, Queue>,
    /// Of the tuples that are not yet in the bolt's mailbox.
    bytes: usize,
    unanswered_heartbeats: usize,
    /// The last heartbeat, until the bolt has taken all that came before it.
    heartbeat: Option<Id>,
    /// That heartbeat must also wait for `finish`.
    finishing: bool,
}

#[derive(Default)]
struct Queue {
    inputs: VecDeque<Input>,
    must_say_dry: bool,
    waker: Option<Waker>,
}

struct Input {
    id: Id,
    stream: String,
    values: Vec<Value>,
    bytes: usize,
}

impl ServedBolt {
    pub(super) fn new(link: &Arc<Link>, context: &Context) -> Self {
        let sources = context.inputs.keys().map(|id| (id.clone(), link.tasks.of_component(id)));
        let sources: BTreeMap<_, _> = sources.collect();
        let queues = sources.values().flatten().map(|(_, own)| (*own, Queue::default())).collect();
        Self {
            link: link.clone(),
            sources,
            task: link.tasks.to_own(context.taskid).unwrap_or(context.taskid),
            waker: OnceLock::new(),
            inbox: Mutex::new(Inbox { queues, ..Inbox::default() }),
            taken: Condvar::new(),
            ids: Mutex::default(),
        }
    }

    fn on_heartbeat(&self, id: Id, finish: bool) {
        let mut inbox = self.inbox.lock();
        (inbox.heartbeat, inbox.finishing) = (Some(id), finish);
        inbox.unanswered_heartbeats += 1;
        for queue in inbox.queues.values_mut().filter(|_| finish) {
            queue.must_say_dry = true;
            queue.waker.iter().for_each(Waker::wake_by_ref);
        }
        self.waker.get().inspect(|waker| waker.wake_by_ref());
    }

    fn on_tuple(&self, source: &str, task: &Value, input: Input) {
        let tasks = self.sources.get(source).map_or(&[][..], Vec::as_slice);
        let named = tasks.iter().find(|(hosts, _)| task.as_i64() == Some(hosts.get().into()));
        let Some((_, stand_in)) = named.or(tasks.first()) else {
            return self.refuse(&input.id, &format!("the handshake names no source {source:?}"));
        };
        let mut inbox = self.inbox.lock();
        while inbox.bytes >= MOST_WAITING_BYTES && !self.link.awaits_task_ids() {
            self.taken.wait_for(&mut inbox, Duration::from_millis(1));
        }
        (inbox.bytes, inbox.finishing) = (inbox.bytes + input.bytes, false);
        let queue = inbox.queues.entry(*stand_in).or_default();
        queue.inputs.push_back(input);
        queue.waker.iter().filter(|_| queue.inputs.len() == 1).for_each(Waker::wake_by_ref);
    }

    fn refuse(&self, id: &[u8], why: &str) {
        self.link.report(&format!("cannot take a tuple: {why}").into());
        self.settle(id, Some(why));
        self.link.flush();
    }

    fn settle(&self, id: &[u8], failure: Option<&str>) {
        self.link.write(|out| match failure {
            None => Message::command(out, "ack").raw("id", id).end(),
            Some(why) if self.link.is_squall => {
                Message::command(out, "fail").raw("id", id).text("msg", why).end()
            }
            Some(_) => Message::command(out, "fail").raw("id", id).end(),
        });
    }

    /// Squall takes a bare `sync` to mean that all before the heartbeat is read, so it is told
    /// which heartbeat that is true of. Storm takes it only as a sign of life.
    fn sync(&self, heartbeats: usize, read_up_to: &[u8]) {
        self.link.write(|out| match self.link.is_squall {
            true => Message::command(out, "sync").raw("id", read_up_to).end(),
            false => (0..heartbeats).for_each(|_| Message::command(out, "sync").end()),
        });
    }
}

impl Served for ServedBolt {
    fn on_message(&self, mut message: Object) -> Result<(), String> {
        if message.take("command").is_some() {
            return Err("it runs this bolt as a spout".to_owned());
        }
        let id: Id = message.take("id").ok_or("a tuple has no id")?.raw.into();
        let mut text = |key| message.take(key).map(Member::into_text).unwrap_or_default();
        let (source, stream) = (text("comp"), text("stream"));
        if stream == HEARTBEAT_STREAM {
            self.on_heartbeat(id, message.value("finish") == Value::Bool(true));
        } else if source == SYSTEM_COMPONENT {
            // The local engine has the same configuration, and makes the ticks itself.
            self.settle(&id, None);
            self.link.flush();
        } else {
            let tuple = message.take("tuple").ok_or("a tuple has no values")?;
            let bytes = tuple.raw.len() + size_of::<Input>();
            match tuple.exact() {
                Ok(Value::List(values)) => self.on_tuple(
                    &source,
                    &message.value("task"),
                    Input { id, stream, values, bytes },
                ),
                Ok(_) => self.refuse(&id, "its values are not a list"),
                Err(why) => self.refuse(&id, &why),
            }
        }
        Ok(())
    }

    fn pulse(&self) {
        let mut inbox = self.inbox.lock();
        // With no room to read on, heartbeats may be waiting unseen.
        if inbox.heartbeat.is_some() || inbox.bytes >= MOST_WAITING_BYTES {
            let heartbeats = std::mem::take(&mut inbox.unanswered_heartbeats);
            drop(inbox);
            self.sync(heartbeats.max(1), b"\"0\"");
        }
    }

    fn hang_up(&self, topology: &TopologyHandle) {
        self.taken.wait_while_for(&mut self.inbox.lock(), |inbox| inbox.bytes > 0, DRAIN_TIME);
        topology.begin_kill(DRAIN_TIME);
    }
}

impl Outside for ServedBolt {
    fn emit(&self, emission: &Emission) -> Result<Vec<TaskId>> {
        let (ids, mut anchors) = (self.ids.lock(), vec![b'[']);
        emission.anchors.for_each(&mut |parent| {
            parent.for_each_root(&mut |root| {
                if let Some(id) = ids.get(&root.marked_as_replay(false)) {
                    anchors.extend((anchors.len() > 1).then_some(b','));
                    anchors.extend_from_slice(id);
                }
            });
        });
        drop(ids);
        anchors.push(b']');
        self.link.emit(emission, Some(("anchors", &anchors)))
    }

    fn report(&self, failure: &Failure) {
        self.link.report(failure);
    }

    fn before_turn(&self, task: &Arc<TaskCore>) -> usize {
        self.waker.get_or_init(|| task.mailbox().clone().into());
        self.link.begin_turn();
        usize::MAX
    }

    fn after_turn(&self, task: &TaskCore, is_dry: bool, _: bool) {
        let mut inbox = self.inbox.lock();
        let has_read_all = inbox.bytes == 0 && task.mailbox().waiting_since() == Time::NEVER;
        let may_answer = has_read_all && (is_dry || !inbox.finishing);
        let answer = inbox.heartbeat.take_if(|_| may_answer);
        let answer = answer.map(|id| (std::mem::take(&mut inbox.unanswered_heartbeats), id));
        drop(inbox);
        answer.into_iter().for_each(|(heartbeats, id)| self.sync(heartbeats, &id));
        self.link.end_turn();
    }
}

/// One task of a source.
pub(super) struct StandIn {
    bolt: Arc<ServedBolt>,
    task: Arc<TaskCore>,
}

impl StandIn {
    pub(super) fn new(bolt: &Arc<ServedBolt>, context: &TopologyContext) -> Self {
        bolt.inbox.lock().queues.entry(context.task_id()).or_default().waker =
            Some(context.waker());
        Self { bolt: bolt.clone(), task: context.task().clone() }
    }

    fn settle(&self, root: Root, failure: Option<&str>) -> Result<(), Failure> {
        let id = self.bolt.ids.lock().remove(&root);
        id.into_iter().for_each(|id| self.bolt.settle(&id, failure));
        Ok(())
    }
}

impl Component for StandIn {}

impl Spout for StandIn {
    type MessageId = Root;

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<Root>) -> Result<Next, Failure> {
        let bolt = &*self.bolt;
        // This call follows each run of verdicts.
        bolt.link.flush();
        let mut inbox = bolt.inbox.lock();
        let queue = inbox.queues.entry(self.task.id()).or_default();
        let inputs: Vec<Input> = queue.inputs.drain(..queue.inputs.len().min(64)).collect();
        let is_empty = queue.inputs.is_empty();
        let must_say_dry = is_empty && std::mem::take(&mut queue.must_say_dry);
        drop(inbox);
        let bytes: usize = inputs.iter().map(|input| input.bytes).sum();
        for Input { id, stream, values, .. } in inputs {
            let root = out.trees.with(|ledger| ledger.tracker.next_root());
            bolt.ids.lock().insert(root, id);
            if let Err(error) = out.emit_direct(bolt.task, &stream, values, root) {
                let id = bolt.ids.lock().remove(&root);
                bolt.refuse(&id.unwrap_or_default(), &error.to_string());
            }
        }
        out.emitter.flush();
        if must_say_dry {
            self.task.say_dry();
        }
        if bytes > 0 {
            bolt.inbox.lock().bytes -= bytes;
            bolt.taken.notify_all();
            bolt.waker.get().inspect(|waker| waker.wake_by_ref());
        }
        Ok(if is_empty { Next::Wait } else { Next::More })
    }

    fn ack(&mut self, root: Root) -> Result<(), Failure> {
        self.settle(root, None)
    }

    fn fail(&mut self, root: Root, reason: &FailReason) -> Result<(), Failure> {
        // The child is about to exit, and the host will fail the tuple with the cause of that.
        if reason.kind() == FailKind::Stopped {
            return Ok(());
        }
        self.settle(root, Some(reason.message()))
    }
}
