//! How rows get from one task to another.
//!
//! A sender appends rows to a page through its [`Outlet`]. A flush hands the rows written since
//! the last one, as a [`Batch`], to a [`Channel`], which charges them against the sender's credit
//! and puts them in the receiver's [`Mailbox`]. No row is copied on the way.

mod channel;
mod gate;
mod mailbox;
mod outlet;
mod page;
pub(crate) mod prefetch;

pub(crate) use channel::{Channel, Flow, Limits};
pub(crate) use gate::SpoutGate;
pub(crate) use mailbox::{AckMessage, Mailbox, Message};
pub(crate) use outlet::{OpenPage, Outlet};
pub(crate) use page::Batch;
