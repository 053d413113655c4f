//! Bolts whose calls wait for other systems, many at a time.
//!
//! The futures are polled on the task's own executor, inside the context of a shared tokio
//! runtime that serves their sockets and timers. So emits and acks need no other thread, and a
//! call that uses nothing of tokio's is as repeatable in a simulation as any other bolt.

mod adapter;
mod alarms;
mod attempts;
mod collector;
mod key_order;
mod reactor;
mod wakeups;

use std::time::Duration;

use adapter::Concurrent;
pub use collector::AsyncOutputCollector;

use super::{Component, Factory, Failure, TopologyContext};
use crate::runtime::bolt_factory;
use crate::topology::{BoltDeclarer, TopologyBuilder};
use crate::tuple::{Fields, Tuple};

/// A step that calls databases or services, with many calls in flight. It needs the `tokio`
/// feature, which is on by default.
///
/// | `execute` | Its emits | Its input |
/// |---|---|---|
/// | gives `Ok` | are sent, anchored to the input | is acked |
/// | gives a [transient](Failure::transient) error | are discarded | is tried again after a wait, for as long as it takes |
/// | gives another error, or [times out](Self::timeout) | are discarded | fails |
/// | panics | are discarded | fails with all that the task holds, and the task restarts |
///
/// The factory and every method run in the context of a tokio runtime that Squall starts. A
/// task's calls take turns on one thread, so one that blocks holds up the others. Watermarks,
/// batch ends, checkpoints and `finish` wait for the calls that began before them.
///
/// ```
/// use squall::{AsyncBolt, AsyncOutputCollector, Component, Failure, Tuple};
/// # async fn fetch_name(user: i64) -> std::io::Result<String> { Ok(user.to_string()) }
///
/// struct Names;
///
/// impl Component for Names {}
///
/// impl AsyncBolt for Names {
///     async fn execute(&self, input: &Tuple, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
///         let user: i64 = input.get("user")?;
///         let name = fetch_name(user).await.map_err(Failure::transient)?;
///         Ok(out.emit((user, name))?)
///     }
/// }
/// ```
pub trait AsyncBolt: Component + Send + Sync + 'static {
    /// Runs once, after the factory: the place to connect. After a transient error the factory
    /// and this run again.
    fn prepare(
        &mut self,
        _context: &TopologyContext,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// Takes one tuple. Write it as an `async fn`.
    fn execute(
        &self,
        input: &Tuple,
        out: &mut AsyncOutputCollector,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// As [`Bolt::finish`](super::Bolt::finish), and no other call is in flight. What it emits is
    /// untracked.
    fn finish(
        &self,
        _out: &mut AsyncOutputCollector,
    ) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// As [`Bolt::cleanup`](super::Bolt::cleanup). Calls that a kill cut short have been dropped.
    fn cleanup(&self) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// The most calls that each task has in flight: 64 by default. Asked once, before `prepare`.
    fn concurrency(&self) -> usize {
        64
    }

    /// The fields of a key, if tuples with the same key must take turns in the order that they
    /// came: `Some(["user"].into())`. Asked once, before `prepare`.
    fn ordered_by(&self) -> Option<Fields> {
        None
    }

    /// How long a call of any method may take before it is dropped and counts as an error.
    /// `None`, the default, means the message timeout. Asked once, before `prepare`.
    fn timeout(&self) -> Option<Duration> {
        None
    }
}

impl TopologyBuilder {
    /// Adds an [`AsyncBolt`].
    pub fn set_async_bolt<B: AsyncBolt, Form>(
        &mut self,
        id: impl Into<String>,
        factory: impl Factory<B, Form>,
        parallelism: usize,
    ) -> BoltDeclarer<'_> {
        let concurrent = move |context: &TopologyContext| {
            let runtime = reactor::shared()?;
            let _context = runtime.enter();
            Concurrent::start(factory.make(context)?, context, runtime)
        };
        self.add_bolt::<B>(id.into(), bolt_factory(concurrent, |bolt| bolt), parallelism)
    }
}
