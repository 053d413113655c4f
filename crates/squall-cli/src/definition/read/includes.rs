//! A file and those that it includes, merged by Flux's rules.

use std::path::{Path, PathBuf};

use super::{Objects, document, keys};
use crate::definition::files::TextFile;
use crate::definition::model::Definition;
use crate::definition::substitution::parse_filled;
use crate::definition::{Diagnostics, Substitutions, folder_of};
use crate::yaml::{Location, Node, Problem};

const MAX_INCLUDES: usize = 64;
const RESOURCES: &str = "resources";

/// `None` if a file could not be parsed, since all that seemed missing might be in it.
pub fn with_includes(
    path: &Path,
    values: &Substitutions,
    used: &mut Substitutions,
    diagnostics: &mut Diagnostics,
) -> Option<Definition> {
    let root = parse(path, values, used, diagnostics);
    let root = diagnostics.keep(root)?;
    let includes = root.get("includes").map_or(Ok(&[][..]), Node::list);
    let includes = diagnostics.keep(includes)?;
    if let Some(extra) = includes.get(MAX_INCLUDES) {
        diagnostics
            .error(extra.at.problem(format!("at most {MAX_INCLUDES} files can be included")));
        return None;
    }
    let included = Vec::from_iter(includes.iter().map(|include| {
        keys::check(include, "an include", &["file", "resource", "override"], diagnostics);
        let found = find(include, path).and_then(|(file, at)| {
            let root = parse(&file, values, used, diagnostics).map_err(|p| p.within(at))?;
            Ok((root, flag(include, "override")?))
        });
        diagnostics.keep(found)
    }));
    let included: Vec<(Node, bool)> = included.into_iter().collect::<Option<_>>()?;

    let mut objects = Objects::default();
    objects.add(&root, true, diagnostics);
    included.iter().for_each(|(root, overrides)| objects.add(root, *overrides, diagnostics));
    let mut definition = document(&root, &objects, diagnostics);
    for (root, overrides) in &included {
        if let Some(nested) = root.get("includes").and_then(|list| list.one_or_more().first()) {
            diagnostics.warn(nested.at.problem(
                "as in Flux, an included file's own includes are ignored; list them in the main file",
            ));
        }
        let more = document(root, &objects, diagnostics);
        merge(&mut definition, more, *overrides, diagnostics);
    }
    let folder = diagnostics.keep(folder_of(path))?;
    let resources = folder.join(RESOURCES);
    Some(Definition { folder: if resources.is_dir() { resources } else { folder }, ..definition })
}

fn parse(
    path: &Path,
    values: &Substitutions,
    used: &mut Substitutions,
    diagnostics: &mut Diagnostics,
) -> Result<Node, Problem> {
    let file = TextFile::read(path).map_err(Problem::new)?;
    let (text, flaw) = (file.text.clone(), file.flaw());
    let number = diagnostics.add_file(file);
    if let Some((offset, message)) = flaw {
        return Err(Location::after(number, &text[..offset]).problem(message));
    }
    let root = parse_filled(&text, number, values, used, diagnostics).inspect_err(|_| {
        // The parser notices this only on a later line.
        if let Some(colon) = text.find(":\u{a0}") {
            let at = Location::after(number, &text[..=colon]);
            diagnostics.error(at.problem("a plain space must follow a key's colon"));
        }
    })?;
    match root.entries() {
        Ok(_) => Ok(root),
        Err(_) => Err(root.unexpected("a topology, with keys such as \"spouts:\" and \"bolts:\"")),
    }
}

fn flag(include: &Node, key: &str) -> Result<bool, Problem> {
    include.get(key).map_or(Ok(false), Node::read)
}

/// Looks beside the main file, and then where Flux would: in the working directory, or for a
/// resource in what stands for the classpath.
fn find(include: &Node, main: &Path) -> Result<(PathBuf, Location), Problem> {
    let file = keys::required(include, "an include", "file")?;
    let (name, folder) = (file.text()?, main.parent().unwrap_or(main));
    let mut places = if flag(include, "resource")? {
        let name = name.trim_start_matches('/');
        vec![folder.join(name), folder.join(RESOURCES).join(name)]
    } else {
        vec![folder.join(name), name.into()]
    };
    places.dedup();
    places.iter().find(|place| place.exists()).map(|found| (found.clone(), file.at)).ok_or_else(
        || {
            let places = Vec::from_iter(places.iter().map(|place| place.display().to_string()));
            file.at.problem(format!("there is no file {}", places.join(", nor ")))
        },
    )
}

fn merge(into: &mut Definition, more: Definition, overrides: bool, diagnostics: &mut Diagnostics) {
    if more.name.is_some() && (overrides || into.name.is_none()) {
        into.name = more.name;
    }
    for (key, value) in more.config {
        if overrides || !into.config.contains_key(&key) {
            into.config.insert(key, value);
        }
    }
    for next in more.components {
        let Some(earlier) = into.components.iter_mut().find(|c| c.id.value == next.id.value) else {
            into.components.push(next);
            continue;
        };
        let (id, place) = (&next.id.value, diagnostics.name(earlier.id.at));
        let used = format!("the id {id:?} is already used at {place}");
        if earlier.role != next.role {
            diagnostics.error(next.id.at.problem(format!("{used}; rename one")));
        } else if overrides {
            *earlier = next;
        } else {
            let fix = "so this one is ignored; to use it, give the include \"override: true\"";
            diagnostics.warn(next.id.at.problem(format!("{used}, {fix}")));
        }
    }
    into.streams.extend(more.streams);
}
