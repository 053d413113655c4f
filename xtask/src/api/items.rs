//! A crate's exported items, a line for each, from rustdoc's JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use squall::Failure;

use super::signatures::Signatures;
use super::{attributes, each, item, text, variant};

/// Of the traits that the compiler implements, these alone are promised.
const AUTO_TRAITS: [&str; 2] = ["Send", "Sync"];

/// It is an error if a signature has a type that users cannot name, or one of another project.
pub(super) fn of_library(docs: &Json) -> Result<BTreeSet<String>, Failure> {
    let Lister { lines, flaws, .. } = Lister::of(docs);
    if !flaws.is_empty() {
        return Err(format!("these cannot be promised:\n{}", flaws.join("\n")).into());
    }
    Ok(lines)
}

struct Lister<'a> {
    docs: &'a Json,
    signatures: Signatures<'a>,
    lines: BTreeSet<String>,
    flaws: Vec<String>,
}

/// Finds each item by the path that users write, which is not where it is defined, and with a note
/// of the features that it needs.
fn exports<'a>(
    docs: &'a Json,
    module: &Json,
    (prefix, needs): (&str, &str),
    found: &mut BTreeMap<String, (&'a Json, String)>,
) {
    for entry in each(&module["inner"]["module"]["items"]).map(|id| item(docs, id)) {
        let (name, target) = match variant(&entry["inner"]) {
            ("use", import) => (text(&import["name"]), item(docs, &import["id"])),
            _ => (text(&entry["name"]), entry),
        };
        let needs = format!("{needs}{}", features_of(entry));
        match variant(&target["inner"]).0 {
            "module" if entry["inner"]["use"]["is_glob"] == true => {
                exports(docs, target, (prefix, &needs), found);
            }
            "module" => exports(docs, target, (&format!("{prefix}{name}::"), &needs), found),
            "macro" => drop(found.insert(format!("{prefix}{name}!"), (target, needs))),
            _ => drop(found.insert(format!("{prefix}{name}"), (target, needs))),
        }
    }
}

fn features_of(item: &Json) -> String {
    let conditions = attributes(item).filter(|it| it.contains("CfgTrace"));
    let names = conditions.flat_map(|it| it.split(r#"name: "feature", value: Some(""#).skip(1));
    names.filter_map(|it| Some(format!(", with the feature {}", it.split_once('"')?.0))).collect()
}

impl<'a> Lister<'a> {
    fn of(docs: &'a Json) -> Self {
        let mut exported = BTreeMap::new();
        exports(docs, item(docs, &docs["root"]), ("", ""), &mut exported);
        let ids = exported.values().map(|(item, _)| item["id"].to_string()).collect();
        let signatures = Signatures::new(docs, ids);
        let mut lister = Self { docs, signatures, lines: BTreeSet::new(), flaws: Vec::new() };
        exported.iter().for_each(|(path, (item, needs))| lister.list(path, item, needs));
        lister
    }

    fn add(&mut self, line: String) {
        let strangers = self.signatures.take_strangers();
        self.flaws.extend(strangers.iter().map(|name| format!("{name}, in {line}")));
        self.lines.insert(line);
    }

    /// `note` ends the item's own line.
    fn list(&mut self, path: &str, item: &Json, note: &str) {
        let (signatures, (kind, inner)) = (&self.signatures, variant(&item["inner"]));
        let (generics, clauses) = signatures.generics(&inner["generics"]);
        let rest = match kind {
            "function" => signatures.function(inner),
            "struct" | "enum" => format!("{kind}{generics}{clauses}{}", openness(item)),
            "variant" => format!("variant{}", openness(item)),
            "struct_field" => format!("field: {}", signatures.of_type(inner)),
            // Numbers are limits, which may rise.
            "constant" if text(&inner["const"]["expr"]).starts_with('"') => {
                format!("const: &str = {}", text(&inner["const"]["expr"]))
            }
            "constant" | "assoc_const" => format!("const: {}", signatures.of_type(&inner["type"])),
            "type_alias" => format!("type{generics} = {}", signatures.of_type(&inner["type"])),
            "assoc_type" => format!("type{generics}{}", signatures.bounded(&inner["bounds"])),
            "trait" => {
                let (bounds, required) =
                    (signatures.bounded(&inner["bounds"]), self.required(inner));
                format!("trait{generics}{bounds}{clauses}{required}")
            }
            "macro" => "macro".to_owned(),
            other => return self.flaws.push(format!("{path}, an item of the kind {other:?}")),
        };
        self.add(format!("{path} {rest}{note}"));
        if inner["is_dyn_compatible"] == true {
            self.add(format!("{path} can be dyn"));
        }
        let (shape, parts) = variant(&inner["kind"]);
        let fields = if shape == "tuple" { parts } else { &parts["fields"] };
        for id in each(fields).chain(each(&inner["variants"])).chain(each(&inner["items"])) {
            self.list_member(path, id, "");
        }
        for id in each(&inner["impls"]).chain(each(&inner["implementations"])) {
            self.list_impl(path, &super::item(self.docs, id)["inner"]["impl"]);
        }
    }

    fn list_member(&mut self, owner: &str, id: &Json, note: &str) {
        let member = item(self.docs, id);
        if let Some(name) = member["name"].as_str() {
            self.list(
                &format!("{owner}::{name}"),
                member,
                &format!("{note}{}", features_of(member)),
            );
        }
    }

    /// What every implementation of a trait must have. It is on the trait's own line, so that one
    /// more shows as a promise broken.
    fn required(&self, definition: &Json) -> String {
        let members = each(&definition["items"]).map(|id| item(self.docs, id));
        let required = members.filter(|member| match variant(&member["inner"]) {
            ("function", function) => function["has_body"] == false,
            ("assoc_type", choice) => choice["type"].is_null(),
            (_, constant) => constant["value"].is_null(),
        });
        let names = BTreeSet::from_iter(required.map(|member| text(&member["name"])));
        if names.is_empty() {
            String::new()
        } else {
            format!(", requires {}", Vec::from_iter(names).join(", "))
        }
    }

    fn list_impl(&mut self, path: &str, block: &Json) {
        let (generics, clauses) = self.signatures.generics(&block["generics"]);
        if block["trait"].is_null() {
            let has_bounds = generics.contains(':') || !clauses.is_empty();
            let note = if has_bounds { format!(", in impl{generics}{clauses}") } else { "".into() };
            return each(&block["items"]).for_each(|id| self.list_member(path, id, &note));
        }
        let name = self.signatures.path(&block["trait"]);
        let subject = self.signatures.of_type(&block["for"]);
        let types = each(&block["items"]).map(|id| item(self.docs, id)).filter_map(|member| {
            let chosen = member["inner"].get("assoc_type")?;
            Some(format!(
                ", {} = {}",
                text(&member["name"]),
                self.signatures.of_type(&chosen["type"])
            ))
        });
        let types = String::from_iter(types);
        let is_promised = self.signatures.take_strangers().is_empty()
            && block["blanket_impl"].is_null()
            && block["is_negative"] == false
            && (block["is_synthetic"] == false || AUTO_TRAITS.contains(&name.as_str()))
            && name != "StructuralPartialEq";
        if is_promised {
            self.add(format!("{path} impl{generics} {name} for {subject}{clauses}{types}"));
        }
    }
}

/// Whether more fields or variants can come without breaking a program.
fn openness(item: &Json) -> &'static str {
    let (kind, inner) = variant(&item["inner"]);
    let (shape, parts) = variant(&inner["kind"]);
    let has_private = parts["has_stripped_fields"] == true || each(parts).any(Json::is_null);
    match (kind, shape) {
        _ if each(&item["attrs"]).any(|attribute| attribute == "non_exhaustive") => ", can grow",
        ("variant", "plain") => "",
        _ if has_private => "",
        _ => ", exhaustive",
    }
}
