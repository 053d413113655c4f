//! Nimbus for the Thrift clients of Storm and JStorm.
//!
//! The two dialects give the same methods different structs, so each has a port of its own.
//!
//! | Module | Job |
//! |---|---|
//! | [`ports`] | Decides which ports may open, and opens them |
//! | [`connections`] | Takes frames from sockets, within bounds |
//! | [`wire`], [`call`] | Turn a frame into a call, and its result into a frame |
//! | [`storm`], [`jstorm`] | Each dialect's methods and summaries |
//! | [`topology`] | Shows a topology in the structs that both share |
//! | [`uploads`], [`submission`] | Keep a client's jar, and make a package of it |

mod call;
mod connections;
mod jstorm;
mod ports;
mod storm;
mod submission;
#[cfg(test)]
mod tests;
mod topology;
mod uploads;
mod wire;

pub(crate) use ports::Listeners;
pub use ports::{ThriftAddresses, ThriftOptions};
