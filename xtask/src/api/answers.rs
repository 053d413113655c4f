//! The fields and words of the HTTP API's answers as serde sends them, from rustdoc's JSON.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use squall::Failure;

use super::signatures::Signatures;
use super::{attributes, each, item, text, variant};

/// Where the answers are defined.
const SOURCES: [&str; 4] = [
    "squall/src/client/api/answers.rs",
    "squall/src/client/api/error.rs",
    "squall/src/client/api/summaries.rs",
    "squall-console/src/answers/",
];
/// The engine's types that they hold. The graph's JSON is not promised.
const HELD: [&str; 4] = ["Counts", "FailKind", "Stall", "TopologyStatus"];
/// Serde's settings that change what is sent, other than by a name.
const SHAPING: [&str; 9] = [
    "content",
    "flatten",
    "into",
    "serialize_with",
    "skip",
    "tag",
    "transparent",
    "untagged",
    "with",
];

pub(super) fn as_sent(crates: &[Json]) -> Result<BTreeSet<String>, Failure> {
    let mut lines = BTreeSet::new();
    for docs in crates {
        let signatures = Signatures::new(docs, BTreeSet::new());
        let items = docs["index"].as_object().into_iter().flat_map(|index| index.values());
        for answer in items.filter(|it| is_answer(it)) {
            let name = text(&answer["name"]);
            list((docs, &signatures), name, answer, &mut lines)?;
            lines.extend(shaping(answer).map(|setting| format!("{name}, {setting}")));
        }
    }
    Ok(lines)
}

fn is_answer(item: &Json) -> bool {
    let file = text(&item["span"]["filename"]);
    matches!(variant(&item["inner"]).0, "struct" | "enum")
        && (SOURCES.iter().any(|it| file.contains(it)) || HELD.contains(&text(&item["name"])))
}

fn list(
    (docs, signatures): (&Json, &Signatures),
    path: &str,
    owner: &Json,
    lines: &mut BTreeSet<String>,
) -> Result<(), Failure> {
    let inner = variant(&owner["inner"]).1;
    for id in each(&variant(&inner["kind"]).1["fields"]).chain(each(&inner["variants"])) {
        let member = item(docs, id);
        let name = match setting(member, "rename") {
            Some(name) => name.to_owned(),
            None => renamed(text(&member["name"]), setting(owner, "rename_all"))?,
        };
        let line = match variant(&member["inner"]) {
            ("struct_field", kind) => format!("{path}.{name}: {}", signatures.of_type(kind)),
            _ => format!("{path} {name:?}"),
        };
        list((docs, signatures), &line, member, lines)?;
        lines.insert(shaping(member).fold(line, |line, setting| format!("{line}, {setting}")));
    }
    Ok(())
}

fn settings(item: &Json) -> impl Iterator<Item = &str> {
    let lists = attributes(item).filter_map(|it| it.strip_prefix("#[serde(")?.strip_suffix(")]"));
    lists.flat_map(|list| list.split(',')).map(str::trim)
}

fn setting<'a>(item: &'a Json, name: &str) -> Option<&'a str> {
    settings(item).find_map(|it| it.strip_prefix(name)?.strip_prefix(" = \"")?.strip_suffix('"'))
}

fn shaping(item: &Json) -> impl Iterator<Item = &str> {
    settings(item).filter(|setting| SHAPING.iter().any(|start| setting.starts_with(start)))
}

fn renamed(name: &str, rule: Option<&str>) -> Result<String, Failure> {
    let starts_word = |(at, letter): (usize, char)| {
        (at > 0 && letter.is_uppercase()).then_some('_').into_iter().chain([letter])
    };
    Ok(match rule {
        None => name.to_owned(),
        Some("UPPERCASE") => name.to_uppercase(),
        Some("snake_case") => {
            String::from_iter(name.char_indices().flat_map(starts_word)).to_lowercase()
        }
        Some(other) => {
            return Err(format!("the listing does not know rename_all = {other:?}").into());
        }
    })
}
