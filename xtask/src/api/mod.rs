//! Lists all that is promised, from the code, and compares that with the files in `api/`.
//!
//! Each line is one promise, so a line that goes is a promise broken. The Rust API comes from rustdoc.
//! Variables and exit codes come from the source.
//! The rest is written by the tests in modules named `listings`, which can see private items.

mod answers;
mod items;
mod process;
mod signatures;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use clap::Args;
use serde_json::Value as Json;
use squall::Failure;

use crate::workspace::{cargo, output_of, root};

/// The arguments of CI's tests, whose build is thus reused.
const TEST: [&str; 5] = ["test", "--quiet", "--locked", "--workspace", "--all-features"];

/// By the name of the file.
type Listings = BTreeMap<String, BTreeSet<String>>;

#[derive(Args)]
pub(crate) struct Options {
    /// Write the listings, in place of failing if they differ
    #[arg(long)]
    update: bool,
}

pub(crate) fn run(options: &Options) -> Result<(), Failure> {
    let folder = root().join("api");
    let (promised, found) = (read(&folder)?, list()?);
    let (mut removed, mut added, none) = (0, 0, BTreeSet::new());
    for name in BTreeSet::from_iter(promised.keys().chain(found.keys())) {
        let (old, new) = (promised.get(name).unwrap_or(&none), found.get(name).unwrap_or(&none));
        if old == new {
            continue;
        }
        println!("api/{name}");
        removed += old.difference(new).inspect(|line| println!("  - {line}")).count();
        added += new.difference(old).inspect(|line| println!("  + {line}")).count();
        match (options.update, new.is_empty()) {
            (false, _) => {}
            (true, true) => fs::remove_file(folder.join(name))?,
            (true, false) => {
                let text = String::from_iter(new.iter().flat_map(|line| [line.as_str(), "\n"]));
                fs::write(folder.join(name), text)?;
            }
        }
    }
    if removed > 0 {
        println!(
            "\n{removed} removed. A removal breaks the promise that programs keep working: put it \
             back, unless\nan added line allows all that it did. See docs/compatibility.md."
        );
    }
    if added > 0 {
        println!("\n{added} added. An addition is promised for good.");
    }
    if removed + added > 0 && !options.update {
        return Err("the API has changed; if that is meant, run `cargo xtask api --update`".into());
    }
    println!("api/ lists {} promises", found.values().map(BTreeSet::len).sum::<usize>());
    Ok(())
}

fn read(folder: &Path) -> Result<Listings, Failure> {
    let mut listings = Listings::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_str().filter(|name| name.ends_with(".txt")) {
            let lines = fs::read_to_string(entry.path())?.lines().map(str::to_owned).collect();
            listings.insert(name.to_owned(), lines);
        }
    }
    Ok(listings)
}

fn list() -> Result<Listings, Failure> {
    let scratch = tempfile::tempdir()?;
    let test = || {
        let mut command = cargo();
        command.args(TEST).env("SQUALL_LISTINGS", scratch.path());
        command
    };
    output_of(test().args(["--lib", "--bins", "--", "--ignored", "listings::"]))?;
    output_of(
        test()
            .arg("--doc")
            .env("RUSTDOC", root().join("xtask/src/api/rustdoc-json"))
            .env("SQUALL_LISTED_CRATES", "squall squall_connectors squall_console"),
    )?;
    let described = |name: &str| -> Result<Json, Failure> {
        Ok(serde_json::from_slice(&fs::read(scratch.path().join(format!("{name}.json")))?)?)
    };
    let (mut listings, squall) = (read(scratch.path())?, described("squall")?);
    listings.extend([
        ("squall.txt".into(), items::of_library(&squall)?),
        ("squall-connectors.txt".into(), items::of_library(&described("squall_connectors")?)?),
        ("answers.txt".into(), answers::as_sent(&[squall, described("squall_console")?])?),
        ("features.txt".into(), features()?),
        ("environment.txt".into(), process::variables()?),
        ("exit-codes.txt".into(), process::exit_codes()?),
    ]);
    Ok(listings)
}

fn features() -> Result<BTreeSet<String>, Failure> {
    let metadata = output_of(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    let (metadata, mut lines) = (serde_json::from_str::<Json>(&metadata)?, BTreeSet::new());
    for package in each(&metadata["packages"]) {
        let (name, features) = (text(&package["name"]), &package["features"]);
        if ["squall", "squall-connectors", "squall-cli"].contains(&name) {
            let all = features.as_object().into_iter().flat_map(|features| features.keys());
            lines.extend(all.filter(|it| *it != "default").map(|it| format!("{name}/{it}")));
            let defaults = each(&features["default"]).map(text);
            lines.extend(defaults.map(|it| format!("{name}/{it} is on by default")));
        }
    }
    Ok(lines)
}

fn each(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn item<'a>(docs: &'a Json, id: &Json) -> &'a Json {
    &docs["index"][id.to_string()]
}

/// Those of an item's attributes that rustdoc gives as text.
fn attributes(item: &Json) -> impl Iterator<Item = &str> {
    each(&item["attrs"]).filter_map(|attribute| attribute["other"].as_str())
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// The variant of an enum, and what it holds.
fn variant(json: &Json) -> (&str, &Json) {
    match json.as_object().and_then(|only| only.iter().next()) {
        Some((name, content)) => (name, content),
        None => (text(json), &Json::Null),
    }
}
