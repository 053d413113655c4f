//! What runs a topology, in the order that a tuple meets it.
//!
//! A task's [`emit`]ter writes the tuple into a [`queue`]. The [`scheduler`] runs the receiving
//! [`task`], whose verdict goes back to the spout's [`ack`] tracker. [`markers`] follow the tuples
//! to say when input has ended or a [`checkpoint`] is due, and a [`run`] holds one submitted
//! topology together. The [`transport`] carries all of that between workers, and [`trace`]
//! finds a tuple again when its tree has failed.

mod ack;
mod checkpoint;
mod emit;
mod markers;
mod queue;
mod run;
mod scheduler;
mod task;
mod trace;
mod transport;

pub(crate) use ack::{AckSender, AckUpdate, NewTree, Origin, Record, Ticket, Trees};
#[cfg(feature = "tokio")]
pub(crate) use emit::undeclared_stream;
pub(crate) use emit::{DeadLetter, Emitter, Parent};
pub use run::{Completion, Counts, Ending, ReportedError, TopologyStatus};
pub(crate) use run::{Counters, Run};
pub(crate) use scheduler::{Driver, Executor, Fault, Pool, Progress, Task, Timers, Turn};
pub(crate) use task::{Emission, Outside, Restarts, discard};
pub(crate) use task::{TaskCore, TaskFactory, bolt_factory, spout_factory, state_spout_factory};
pub(crate) use trace::Timing;
pub(crate) use transport::{Handshake, Mesh, Network, Receiver, Sender, Site};
