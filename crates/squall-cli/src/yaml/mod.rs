//! YAML as a tree in which every value knows where it was written.
//!
//! | Module | Job |
//! |---|---|
//! | [`parse`](mod@parse) | Builds the tree, within bounds, with aliases and merge keys resolved |
//! | [`node`] | The tree, and reading it by hand |
//! | [`scalar`] | What unquoted text means |
//! | [`deserialize`] | Reading it through serde |

mod deserialize;
mod node;
mod parse;
mod problem;
mod scalar;
#[cfg(test)]
mod tests;

pub use node::{Entry, Kind, Node};
pub use parse::parse;
pub use problem::{Location, Problem};
