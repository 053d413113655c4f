//! From `emit` to rows in the right outlets.
//!
//! The usual emit has one receiver, at most one tree, and values that fit their cells. With a
//! shuffle, global or one-field grouping, that case is inlined into the user's code and takes a few dozen
//! instructions. Longer values cost a call. Everything else goes through [`Emitter::emit_anything`].

mod dead_letter;
mod lineage;
mod misuse;
mod shortcut;
mod stream;

use std::sync::Arc;

pub(crate) use dead_letter::DeadLetter;
pub use lineage::Parent;
pub(crate) use misuse::undeclared_stream;
use shortcut::Shortcut;
use stream::Stream;

use super::markers::{BatchEnd, Marker, WatermarkSource};
use super::queue::Outlet;
use super::scheduler::Executor;
use super::trace::Witness;
use super::{Emission, TaskCore};
use crate::component::{Anchors, Failure};
use crate::error::Result;
use crate::random::{Random, entropy};
use crate::time::Time;
use crate::tuple::cell::{Cell, Encoded};
use crate::tuple::row::{self, Draft, Root};
use crate::tuple::{IntoValues, TaskId};

/// Routes and writes the tuples of one task.
pub(crate) struct Emitter {
    streams: Box<[Stream]>,
    shortcut: Shortcut,
    /// One for each of the task's output channels, in the same order.
    outlets: Box<[Outlet]>,
    edges: Random,
    /// Emits since the last flush.
    emitted: u64,
    executor: Arc<Executor>,
    task: Arc<TaskCore>,
    /// The outlets chosen for the last general emit, each with whether its rows name the stream.
    chosen: Vec<(usize, bool)>,
    /// Set while an emit wants its receivers, for a task that faces an outside to fill.
    outside_tasks: Option<Vec<TaskId>>,
    key_bytes: Vec<u8>,
    trees: Vec<Cell>,
    pub(crate) watermarks: Option<WatermarkSource>,
}

impl Emitter {
    /// The position of the default stream.
    pub(crate) const DEFAULT: usize = 0;

    /// It can fail only in making a custom grouping.
    pub(crate) fn new(task: &Arc<TaskCore>) -> Result<Self, Failure> {
        let executor = task.mailbox().executor().clone();
        let streams = (0..task.component().streams.len()).map(|stream| Stream::new(task, stream));
        let streams: Box<[Stream]> = streams.collect::<Result<_, _>>()?;
        Ok(Self {
            shortcut: streams.get(Self::DEFAULT).map_or(Shortcut::NONE, Stream::shortcut),
            streams,
            outlets: (task.outputs().zip(Witness::for_outputs(task)))
                .map(|(channel, witness)| Outlet::new(channel.clone(), Some(witness)))
                .collect(),
            edges: Random::new(entropy()),
            emitted: 0,
            executor,
            task: task.clone(),
            chosen: Vec::new(),
            outside_tasks: None,
            key_bytes: Vec::new(),
            trees: Vec::new(),
            watermarks: task
                .settings()
                .watermarks
                .clone()
                .map(|settings| WatermarkSource::new(settings, task.now())),
        })
    }

    /// The position of the stream with this id.
    #[inline]
    pub(crate) fn stream(&self, id: &str) -> Result<usize> {
        let position = self.streams.iter().position(|stream| stream.id() == id);
        position.ok_or_else(|| undeclared_stream(&self.task, id))
    }

    #[inline(always)]
    pub(crate) fn emit(
        &mut self,
        stream: usize,
        anchors: &impl Anchors,
        values: impl IntoValues,
    ) -> Result<()> {
        let root = anchors.root();
        if root != Root::EXTENDED {
            let written = values.with_inline_cells(
                #[inline(always)]
                |values| {
                    let (chosen, time) = if stream == Self::DEFAULT
                        && let Some(chosen) = self.shortcut.choose(values)
                    {
                        (chosen, None)
                    } else {
                        self.streams.get_mut(stream)?.choose_quickly(values.iter().copied())?
                    };
                    let cells = 1 + values.len();
                    let Some(outlet) = self.outlets.get_mut(chosen).filter(|o| o.has_room(cells))
                    else {
                        self.streams.get_mut(stream)?.take_back();
                        return None;
                    };
                    let tree = lineage::join_only_tree(anchors, root, &mut self.edges);
                    outlet.append(cells, |row| {
                        row[0] = tree;
                        for (cell, value) in row[1..].iter_mut().zip(values) {
                            (cell.low, cell.high) = (value.low, value.high);
                        }
                    });
                    self.sent_quickly(stream, time);
                    Some(())
                },
            );
            if written.is_some() {
                return Ok(());
            }
        }
        // Only this copy needs an address, so the quick way keeps the values in registers.
        let values = &{ values };
        match anchors.as_input() {
            Some(input) => input.with_copy(|input| self.emit_encoded(stream, input, values)),
            None => self.emit_encoded(stream, anchors, values),
        }
    }

    #[inline(never)]
    fn emit_encoded(
        &mut self,
        stream: usize,
        anchors: &impl Anchors,
        values: &impl IntoValues,
    ) -> Result<()> {
        values.with_encoded(
            self,
            #[inline(always)]
            |this| this.streams[stream].fields(),
            #[inline(always)]
            |this, values| {
                let root = anchors.root();
                let chosen = match root != Root::EXTENDED && stream::are_fit(values) {
                    true => this.streams[stream].choose_quickly(values.iter().map(Encoded::cell)),
                    false => None,
                };
                let Some((chosen, time)) = chosen else {
                    return this.emit_anything(stream, None, anchors, values);
                };
                let edge = this.edges.next();
                let trees = &[row::tree_cell(root, edge)];
                let draft = Draft { stream: None, batch: None, trees, values };
                let cells = draft.cells();
                let outlet = match this.outlets.get_mut(chosen) {
                    Some(outlet) if outlet.has_room(cells) => outlet,
                    _ => make_room(&mut this.outlets[chosen], cells, &this.task, anchors)?,
                };
                outlet.append(
                    cells,
                    #[inline(always)]
                    |row| draft.write(row),
                );
                anchors.adopt(edge);
                this.sent_quickly(stream, time);
                Ok(())
            },
        )
    }

    /// Follows the one row of an emit that went the quick way.
    #[inline(always)]
    fn sent_quickly(&mut self, stream: usize, time: Option<i64>) {
        if let Some(time) = time
            && let Some(watermarks) = &mut self.watermarks
        {
            watermarks.on_tuple(time);
        }
        self.emitted += 1;
        if stream != Self::DEFAULT {
            self.streams[stream].emitted += 1;
            self.streams[stream].transferred += 1;
        }
        self.executor.published();
    }

    pub(crate) fn emit_direct(
        &mut self,
        task: TaskId,
        stream: &str,
        anchors: &impl Anchors,
        values: &impl IntoValues,
    ) -> Result<()> {
        self.emit_slowly(stream, Some(task), anchors, values)
    }

    pub(crate) fn emit_with_tasks(
        &mut self,
        stream: &str,
        anchors: &impl Anchors,
        values: &impl IntoValues,
    ) -> Result<Vec<TaskId>> {
        self.outside_tasks = self.task.outside().map(|_| Vec::new());
        let emitted = self.emit_slowly(stream, None, anchors, values);
        if let Some(tasks) = self.outside_tasks.take() {
            return emitted.map(|()| tasks);
        }
        emitted?;
        let receiver =
            |(outlet, _): &(usize, bool)| self.outlets[*outlet].channel().receiver().task();
        Ok(self.chosen.iter().map(receiver).collect())
    }

    fn emit_slowly(
        &mut self,
        stream: &str,
        direct: Option<TaskId>,
        anchors: &impl Anchors,
        values: &impl IntoValues,
    ) -> Result<()> {
        let stream = self.stream(stream)?;
        values.with_encoded(
            self,
            |this| this.streams[stream].fields(),
            |this, values| this.emit_anything(stream, direct, anchors, values),
        )
    }

    /// Checks the values and chooses all receivers before it writes, so that a misuse sends nothing.
    #[inline(never)]
    fn emit_anything(
        &mut self,
        position: usize,
        direct: Option<TaskId>,
        anchors: &dyn Anchors,
        values: &[Encoded],
    ) -> Result<()> {
        let Self { streams, outlets, task, chosen, key_bytes, trees, edges, .. } = self;
        let stream = &mut streams[position];
        stream.check(task, direct.is_some(), values)?;
        if let Some(outside) = task.outside() {
            let (fields, wants_tasks) = (stream.fields(), self.outside_tasks.is_some());
            let emission =
                Emission { stream: stream.id(), fields, values, anchors, direct, wants_tasks };
            self.outside_tasks = Some(outside.emit(&emission)?).filter(|_| wants_tasks);
            self.emitted += 1;
            stream.emitted += 1;
            return Ok(());
        }
        let time = stream.event_time(task, values)?;
        chosen.clear();
        match direct {
            Some(target) => stream.choose_task(task, target, chosen)?,
            None => stream.choose(task, values, outlets, key_bytes, chosen)?,
        }
        self.emitted += 1;
        stream.emitted += 1;
        stream.transferred += chosen.len() as u64;
        if chosen.is_empty() && task.wants_sample(position, self.executor.fresh_time()) {
            // It will be in no batch, where a tap would otherwise find it.
            task.sample_emit(
                position,
                values.iter().map(Encoded::view),
                self.executor.recent_time(),
            );
        }
        let root = anchors.root();
        let batch = if root == Root::EXTENDED { lineage::batch_of(anchors) } else { None };
        for &(outlet, names_stream) in chosen.iter() {
            lineage::draw_edges(anchors, root, edges, trees);
            let draft = Draft { stream: names_stream.then_some(position), batch, trees, values };
            let (outlet, cells) = (&mut outlets[outlet], draft.cells());
            if !outlet.has_room(cells) {
                make_room(outlet, cells, task, anchors)?;
            }
            outlet.append(cells, |row| draft.write(row));
        }
        if let Some((watermarks, time)) = self.watermarks.as_mut().zip(time) {
            watermarks.on_tuple(time);
        }
        self.executor.published();
        Ok(())
    }

    /// Tells the tasks on the way to a batch bolt that `parent`'s batch has no more tuples here.
    pub(crate) fn send_batch_end(&mut self, end: BatchEnd, parent: &dyn Parent) {
        self.flush();
        for channel in self.task.outputs_to_batch_bolts() {
            let edge = self.edges.next();
            parent.add_child(edge);
            channel.send_marker(Marker::BatchEnd(Box::new(BatchEnd { edge, ..end })));
        }
    }

    pub(crate) fn task(&self) -> &Arc<TaskCore> {
        &self.task
    }

    /// The time now, to within a few milliseconds.
    #[inline]
    pub(crate) fn fresh_time(&self) -> Time {
        self.executor.fresh_time()
    }

    /// The time of the last emit, to within a few milliseconds.
    #[inline(always)]
    pub(crate) fn recent_time(&self) -> Time {
        self.executor.recent_time()
    }

    pub(crate) fn emitted_since_flush(&self) -> u64 {
        self.emitted
    }

    pub(crate) fn flush(&mut self) {
        if self.emitted > 0 {
            self.count_emits();
            self.outlets.iter_mut().for_each(Outlet::flush);
        }
    }

    /// An emit that no stream has counted went the quick way on the default stream, to one task.
    fn count_emits(&mut self) {
        let (meter, mut quick) = (self.task.meter(), std::mem::take(&mut self.emitted));
        meter.counters.emitted.add(quick);
        for (stream, output) in self.streams.iter_mut().zip(&meter.outputs) {
            quick -= stream.emitted;
            output
                .add(std::mem::take(&mut stream.emitted), std::mem::take(&mut stream.transferred));
        }
        meter.outputs[Self::DEFAULT].add(quick, quick);
    }
}

/// Turns to a new page. This is where a channel's cap is enforced, once for many tuples.
#[cold]
fn make_room<'a>(
    outlet: &'a mut Outlet,
    cells: usize,
    task: &TaskCore,
    anchors: &dyn Anchors,
) -> Result<&'a mut Outlet> {
    outlet.flush();
    if outlet.channel().is_past_cap() {
        if outlet.channel().closes_cycle() {
            return Err(misuse::cycle_overflow(task, anchors));
        }
        task.meter().times.lock().sheet.emit_waits(task.now());
        outlet.channel().wait_for_room();
        task.meter().times.lock().sheet.emit_resumes(task.now());
    }
    // Without this, a call that emits in an endless loop would outlive its topology.
    if task.mailbox().is_closed() {
        return Err(task.stopped());
    }
    outlet.turn_page(cells);
    Ok(outlet)
}
