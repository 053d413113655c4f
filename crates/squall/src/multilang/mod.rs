//! Storm's multilang protocol: spouts and bolts as child processes that speak JSON.

mod command;
mod host;

pub use command::ShellComponent;
