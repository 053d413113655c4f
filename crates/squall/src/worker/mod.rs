//! A topology's executable as one of several workers.
//!
//! Whoever starts a worker is its *launcher*: a supervisor, or `squall run --workers`. The two speak
//! the [`protocol`], the launcher through a [`process`].

pub(crate) mod process;
pub(crate) mod protocol;
