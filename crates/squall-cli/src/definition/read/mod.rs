//! From YAML to the model. A mistake is reported and reading goes on, to find the others.

mod component;
mod document;
mod flux_objects;
mod includes;
mod inputs;
mod java_advice;
mod keys;
mod native_command;

pub use document::document;
pub use flux_objects::Objects;
pub use includes::with_includes;
