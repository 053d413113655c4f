//! What a process promises: the environment variables that it reads, and its exit codes.
//!
//! Both are found in the source, and the manual must have a row for each.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use squall::Failure;

use crate::workspace::root;

const MANUAL: &str = "docs/commands.md";
const EXIT_CODES: &str = "crates/squall-cli/src/exit_codes.rs";

/// Libraries read these for Squall, so its source does not name them.
const OF_LIBRARIES: [&str; 9] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_ENDPOINT_URL",
    "AWS_REGION",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_TIMEOUT",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
];

/// Squall sets these for its own processes, so they are in the manual and yet no promise.
const OWN: [&str; 4] = ["SQUALL_POD_IP", "SQUALL_POD_NAME", "SQUALL_POD_UID", "SQUALL_WORKER"];

/// Words that look like variables which Squall reads, and are not.
const NOT_READ: [&str; 5] =
    ["CERTIFICATE", "NOTIFY_SOCKET", "PYTHONHOME", "SQUALL_LISTINGS", "SQUALL_SOURCE"];

pub(super) fn variables() -> Result<BTreeSet<String>, Failure> {
    let mut names = BTreeSet::from(OF_LIBRARIES.map(str::to_owned));
    for package in fs::read_dir(root().join("crates"))? {
        search(&package?.path().join("src"), &mut names)?;
    }
    names.retain(|name| !NOT_READ.contains(&name.as_str()));
    for name in &names {
        require_row(name, |cell| cell.contains(&format!("`{name}`")))?;
    }
    names.retain(|name| !OWN.contains(&name.as_str()));
    Ok(names)
}

pub(super) fn exit_codes() -> Result<BTreeSet<String>, Failure> {
    let (source, mut lines) = (fs::read_to_string(root().join(EXIT_CODES))?, BTreeSet::new());
    let own = source.lines().filter_map(|line| {
        line.strip_prefix("pub const ")?.strip_suffix(';')?.split_once(": u8 = ")
    });
    for (name, code) in own.chain([("SUCCESS", "0"), ("FAILURE", "1")]) {
        require_row(&format!("the exit code {code}"), |cell| cell == code)?;
        lines.insert(format!("{code} {}", name.to_lowercase()));
    }
    Ok(lines)
}

/// Fails unless the first cell of some row in the manual `is_it`.
fn require_row(what: &str, is_it: impl Fn(&str) -> bool) -> Result<(), Failure> {
    let manual = fs::read_to_string(root().join(MANUAL))?;
    let mut cells = manual.lines().filter_map(|line| line.strip_prefix("| ")?.split(" |").next());
    if cells.any(is_it) { Ok(()) } else { Err(format!("{MANUAL} has no row for {what}").into()) }
}

fn search(folder: &Path, names: &mut BTreeSet<String>) -> Result<(), Failure> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.file_stem().is_some_and(|stem| stem == "tests") {
            continue;
        } else if path.is_dir() {
            search(&path, names)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            names.extend(named_in(&fs::read_to_string(path)?).map(str::to_owned));
        }
    }
    Ok(())
}

/// Outside tests: each text that is a name of Squall's own, or any name in capitals if the file
/// reads the environment.
fn named_in(source: &str) -> impl Iterator<Item = &str> {
    let source = source.split_once("\nmod tests {").map_or(source, |(product, _)| product);
    let reads = source.contains("env::var");
    source.split('"').filter(move |text| {
        text.len() > 1
            && text.starts_with(|first: char| first.is_ascii_uppercase())
            && text.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_')
            && !text.ends_with('_')
            && (reads || text.starts_with("SQUALL_"))
    })
}

#[test]
fn names_are_found_in_the_product_and_not_in_its_tests() {
    let found = |source| Vec::from_iter(named_in(source));
    assert_eq!(found(r#"const A: &str = "SQUALL_A"; f("GET", "SQUALL_POD_")"#), ["SQUALL_A"]);
    assert_eq!(found("env::var(\"HOME\")\nmod tests { env::var(\"OTHER\") }"), ["HOME"]);
}
