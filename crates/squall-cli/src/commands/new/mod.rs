//! `squall new`. The folders beside this file are the projects that it writes.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};

use crate::{CommandError, terminal};

/// Each file's path and text. In the text, `PROJECT_NAME` and `SQUALL_SOURCE` are filled in.
type Template = &'static [(&'static str, &'static str)];

const RUST: Template = &[
    ("Cargo.toml", include_str!("rust/Cargo.toml.in")),
    ("src/main.rs", include_str!("rust/main.rs")),
    (".gitignore", "/target\n"),
];

const PYTHON: Template = &[
    ("topology.yaml", include_str!("python/topology.yaml")),
    ("split.py", include_str!("python/split.py")),
    ("count.py", include_str!("python/count.py")),
    ("multilang.py", include_str!("python/multilang.py")),
    ("input.txt", "the wind backs and the glass falls\na squall comes over the water\n"),
    (".gitignore", "__pycache__/\n"),
];

#[derive(Args)]
pub struct Options {
    /// The folder to make. If it exists, it must be empty
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The language of its spouts and bolts
    #[arg(long, value_enum)]
    lang: Language,

    /// For Rust: depend on this clone of Squall [default: the one that this command was built from]
    #[arg(long, value_name = "DIR")]
    squall_path: Option<PathBuf>,

    /// For Rust: depend on Squall's repository at this address
    #[arg(long, value_name = "URL", conflicts_with = "squall_path")]
    squall_git: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Rust,
    Python,
}

pub fn run(options: &Options) -> Result<ExitCode, CommandError> {
    let folder = &options.folder;
    let (template, source, command) = match options.lang {
        Language::Rust => (RUST, squall_source(options)?, "cargo run"),
        Language::Python => (PYTHON, String::new(), "squall run topology.yaml"),
    };
    // A repository that has just been made counts as empty.
    let mut present = fs::read_dir(folder).into_iter().flatten().flatten();
    if present.any(|entry| entry.file_name() != ".git") {
        return Err(format!("{} is not empty; name a new folder", folder.display()).into());
    }
    let name = project_name(&path::absolute(folder)?);
    for (file, text) in template {
        let path = folder.join(file);
        let text = text.replace("PROJECT_NAME", &name).replace("SQUALL_SOURCE", &source);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let folder = folder.to_string_lossy();
    let quoted = shlex::try_quote(&folder).unwrap_or(folder.clone());
    terminal::print(|out| {
        writeln!(out, "Made {name}. To run it:\n\n    cd {quoted}\n    {command}")
    })?;
    Ok(ExitCode::SUCCESS)
}

/// The folder's name, made into one that suits both Cargo and a topology.
fn project_name(folder: &Path) -> String {
    const TAKEN: [&str; 6] = ["squall", "build", "deps", "examples", "incremental", "test"];
    let own = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words =
        own.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|w| !w.is_empty());
    let name: String = Vec::from_iter(words).join("-").chars().take(64).collect();
    match name.chars().next() {
        None => "topology".to_owned(),
        Some('a'..='z') if !TAKEN.contains(&name.as_str()) => name,
        Some(_) => format!("topology-{name}"),
    }
}

/// What goes between the braces of the dependency. Squall is on no registry.
fn squall_source(options: &Options) -> Result<String, CommandError> {
    if let Some(url) = &options.squall_git {
        return Ok(format!("git = {}", toml_string(url)));
    }
    let built_from = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let clone = options.squall_path.as_ref().unwrap_or(&built_from);
    let library = [clone.join("crates/squall"), clone.clone()]
        .into_iter()
        .find(|folder| folder.join("Cargo.toml").is_file() && folder.join("src/topology").is_dir())
        .ok_or_else(|| match &options.squall_path {
            Some(path) => format!("{} is not a clone of Squall", path.display()),
            None => "the source that this command was built from is gone; pass --squall-path DIR \
                     or --squall-git URL"
                .to_owned(),
        })?
        .canonicalize()?;
    let library = library.to_str().ok_or("Cargo needs the path of Squall's source to be UTF-8")?;
    Ok(format!("path = {}", toml_string(library)))
}

fn toml_string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
