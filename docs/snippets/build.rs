//! Writes one module for each page, with the page as its documentation. Pages are found, not
//! listed, so that a new one cannot be forgotten.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let docs = Path::new("..").canonicalize()?;
    println!("cargo::rerun-if-changed={}", docs.display());

    let mut pages = vec![docs.with_file_name("README.md")];
    for entry in fs::read_dir(&docs)? {
        pages.push(entry?.path());
    }
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.sort();

    let modules: String = pages.iter().enumerate().map(module).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("pages.rs"), modules)?)
}

/// The number keeps two pages of one name apart.
fn module((number, page): (usize, &PathBuf)) -> String {
    let stem = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("#[doc = include_str!({page:?})]\nmod page_{number}_{name} {{}}\n")
}
