//! The paths that built-in components write to.

use std::path::Path;

use super::Diagnostics;
use super::model::{Code, Component, Definition};
use crate::yaml::Node;

/// On a cluster a relative path is in the package cache, which each update leaves behind.
pub fn refuse_relative(definition: &Definition, diagnostics: &mut Diagnostics) {
    for (node, what) in definition.components.iter().filter_map(written_by) {
        if let Some(path) = node.as_text().filter(|path| Path::new(path).is_relative()) {
            diagnostics.error(node.at.problem(format!(
                "on a cluster, {path:?} would be in a temporary copy of this folder, and {what} \
                 would be lost; give an absolute path"
            )));
        }
    }
}

/// The setting that names the path, and what is kept there.
fn written_by(component: &Component) -> Option<(&Node, &'static str)> {
    let files = component.node.get("files")?;
    match component.code {
        Code::Source(_) => Some((files.get("position_file")?, "the positions")),
        Code::Step(_) => Some((files.get("path").unwrap_or(files), "the output")),
        _ => None,
    }
}
