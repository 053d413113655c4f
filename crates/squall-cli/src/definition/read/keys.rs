//! The keys that a map may have, and must have.

use crate::definition::Diagnostics;
use crate::definition::model::{Located, Settings};
use crate::suggest::hint;
use crate::yaml::{Entry, Node, Problem};

/// Reports each key of `what` that is not `known`, and gives whether it is a map with none such.
pub fn check(node: &Node, what: &str, known: &[&str], diagnostics: &mut Diagnostics) -> bool {
    let before = diagnostics.error_count();
    for Entry { key, at, .. } in diagnostics.keep(node.entries()).unwrap_or_default() {
        // These hold anchors, or notes for other tools.
        if !known.contains(&key.as_str()) && !key.starts_with("x-") {
            let hint = hint(key, known.iter().copied());
            diagnostics.error(at.problem(format!("{what} has no key {key:?}; {hint}")));
        }
    }
    diagnostics.error_count() == before
}

pub fn required<'a>(node: &'a Node, what: &str, key: &str) -> Result<&'a Node, Problem> {
    node.entries()?;
    let entry = node.entry(key).ok_or_else(|| node.at.problem(format!("{what} needs {key:?}")))?;
    Ok(&entry.value)
}

pub fn text(node: &Node) -> Result<Located<String>, Problem> {
    Ok(Located { value: node.text()?.to_owned(), at: node.at })
}

pub fn settings(node: &Node) -> Result<Settings, Problem> {
    let setting = |e: &Entry| (e.key.clone(), Located { value: e.value.to_value(), at: e.at });
    Ok(node.entries()?.iter().map(setting).collect())
}
