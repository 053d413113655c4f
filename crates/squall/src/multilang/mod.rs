//! Storm's multilang protocol: spouts and bolts as child processes that speak JSON.
//!
//! | To | Use |
//! |---|---|
//! | run a program, in any language, as a spout or bolt | [`ShellComponent`] |
//! | run a Rust spout or bolt as a child of Storm, or of Squall | [`serve`] |

mod child;
mod command;
mod host;
mod protocol;

pub use child::serve;
pub use command::ShellComponent;
