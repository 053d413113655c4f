//! Subscriptions: Flux's `streams`, and a bolt's `from`.

use squall::{DEFAULT_STREAM, Fields, Grouping};

use super::{Objects, keys, native_command};
use crate::definition::Diagnostics;
use crate::definition::model::{Input, Located};
use crate::suggest::hint;
use crate::yaml::{Node, Problem};

const TYPES: [&str; 10] = [
    "shuffle",
    "fields",
    "partial_key",
    "all",
    "global",
    "none",
    "direct",
    "local_or_shuffle",
    "local_first",
    "custom",
];

/// An entry of `streams`, with the bolt that it goes to.
pub fn stream(
    node: &Node,
    objects: &Objects,
    diagnostics: &mut Diagnostics,
) -> Option<(Located<String>, Input)> {
    let what = "a stream";
    diagnostics.keep(node.entries())?;
    if let Some(misplaced) = node.entry("streamId") {
        diagnostics.error(misplaced.at.problem("\"streamId\" goes inside \"grouping\""));
        diagnostics.mute(misplaced.at);
    }
    keys::check(node, what, &["from", "to", "grouping", "name"], diagnostics).then_some(())?;
    let to = diagnostics.keep(keys::required(node, what, "to").and_then(keys::text));
    let from = diagnostics.keep(keys::required(node, what, "from"))?;
    let input = input(from, None, node.get("grouping"), objects, diagnostics);
    to.zip(input)
}

/// What a bolt's `from` lists. Its `grouping` is for those that state none.
pub fn of_bolt(
    bolt: &Node,
    objects: &Objects,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<Input>> {
    let (from, usual) = (bolt.get("from").map(Node::one_or_more), bolt.get("grouping"));
    if let (None, Some(grouping)) = (from, usual) {
        return diagnostics
            .keep(Err(grouping.at.problem("\"grouping\" needs a \"from\" beside it")));
    }
    let inputs = Vec::from_iter(from.unwrap_or_default().iter().map(|node| {
        if !node.is_map() {
            return input(node, None, usual, objects, diagnostics);
        }
        let what = "an input";
        keys::check(node, what, &["component", "stream", "grouping"], diagnostics).then_some(())?;
        let from = diagnostics.keep(keys::required(node, what, "component"))?;
        input(from, node.get("stream"), node.get("grouping").or(usual), objects, diagnostics)
    }));
    inputs.into_iter().collect()
}

fn input(
    from: &Node,
    stream: Option<&Node>,
    grouping: Option<&Node>,
    objects: &Objects,
    diagnostics: &mut Diagnostics,
) -> Option<Input> {
    if let Some(map) = grouping.filter(|grouping| grouping.is_map()) {
        let known = ["type", "args", "streamId", "customClass", "fields", "partial_key"];
        keys::check(map, "a grouping", &known, diagnostics).then_some(())?;
    }
    let from = diagnostics.keep(keys::text(from));
    let stream = stream.or(grouping.and_then(|grouping| grouping.get("streamId")));
    let stream = diagnostics.keep(stream.map(keys::text).transpose());
    let grouping = diagnostics.keep(grouping.map(|node| read_grouping(node, objects)).transpose());
    let (from, (grouping, fields)) = (from?, grouping?.unzip());
    Some(Input {
        stream: stream?
            .unwrap_or_else(|| Located { value: DEFAULT_STREAM.to_owned(), at: from.at }),
        from,
        grouping,
        field_places: fields.unwrap_or_default().iter().map(|field| field.at).collect(),
    })
}

/// `global`, `{fields: [word]}`, or Flux's `{type: FIELDS, args: [word]}`.
fn read_grouping<'a>(
    node: &'a Node,
    objects: &'a Objects,
) -> Result<(Located<Grouping>, &'a [Node]), Problem> {
    let short = node.entry("fields").or(node.entry("partial_key"));
    let (name, at, arguments) = match (short, node.is_map()) {
        (Some(short), _) => {
            let others = ["type", "args", "customClass", "partial_key"];
            if let Some(other) =
                others.iter().filter(|key| **key != short.key).find_map(|key| node.entry(key))
            {
                let message = format!("{:?} cannot go with {:?}", short.key, other.key);
                return Err(short
                    .at
                    .problem(format!("{message}; with a type, list the fields in \"args\"")));
            }
            (short.key.as_str(), short.at, Some(&short.value))
        }
        (None, true) => {
            let kind = keys::required(node, "a grouping", "type")?;
            (kind.text()?, kind.at, node.get("args"))
        }
        (None, false) if node.as_text().is_some() => (node.text()?, node.at, None),
        (None, false) => {
            return Err(node.unexpected("a grouping, such as shuffle or {fields: [word]}"));
        }
    };
    let names = arguments.map_or(&[][..], Node::one_or_more);
    let key = || match arguments.map(native_command::fields).transpose()? {
        Some(fields) if !fields.is_empty() => Ok(Fields::from(fields)),
        _ => Err(at.problem(match node.entry("type") {
            Some(_) => "this grouping needs its fields, as in \"args: [word]\"".to_owned(),
            None => format!("this grouping needs its fields, as in \"{{{name}: [word]}}\""),
        })),
    };
    let (value, names) = match name.to_ascii_lowercase().as_str() {
        "fields" => (Grouping::Fields(key()?), names),
        "partial_key" => (Grouping::PartialKey(key()?), names),
        "custom" => {
            let names =
                objects.partial_key(keys::required(node, "a custom grouping", "customClass")?)?;
            let fields: Vec<String> = names.iter().map(Node::read).collect::<Result<_, _>>()?;
            (Grouping::PartialKey(fields.into()), names)
        }
        "shuffle" => (Grouping::Shuffle, names),
        "all" => (Grouping::All, names),
        "global" => (Grouping::Global, names),
        "none" => (Grouping::None, names),
        "direct" => (Grouping::Direct, names),
        "local_or_shuffle" => (Grouping::LocalOrShuffle, names),
        "local_first" => (Grouping::LocalFirst, names),
        _ => {
            return Err(at.problem(format!("there is no grouping {name:?}; {}", hint(name, TYPES))));
        }
    };
    Ok((Located { value, at }, names))
}
