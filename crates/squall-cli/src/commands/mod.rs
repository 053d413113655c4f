//! The commands that take a topology's definition, and the one that starts a project.

pub mod definition_options;
pub mod graph;
pub mod new;
pub mod run;
pub mod validate;
