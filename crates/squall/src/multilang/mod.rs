//! Storm's multilang protocol: spouts and bolts as child processes that speak JSON.

mod command;
mod host;
#[expect(dead_code, reason = "the child side is not there yet")]
mod protocol;

pub use command::ShellComponent;
