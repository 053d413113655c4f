//! What kind of topology a file holds.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::misuse::Misuse;

/// How a script begins, and a program for Linux, macOS (thin or universal) or Windows.
const PROGRAM_STARTS: [&[u8]; 5] =
    [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Yaml,
    Streamparse,
    Executable,
}

impl FileKind {
    pub const HELP: &str = "A YAML file, topologies/NAME.py in a streamparse project, or a program that calls squall::run";

    /// What cannot be read counts as YAML, whose reader says why.
    pub fn of(path: &Path) -> Result<Self, Misuse> {
        let shown = path.display();
        let mut start = Vec::new();
        match path.extension().and_then(|extension| extension.to_str()) {
            _ if path.is_dir() => {
                let wanted = match path {
                    _ if path.join("Cargo.toml").exists() => "build it, and name its executable",
                    _ if path.join("topologies").is_dir() => "name a file in its topologies folder",
                    _ => "name a YAML file, a streamparse topology or an executable",
                };
                return Err(Misuse(format!("{shown} is a folder; {wanted}")));
            }
            Some("jar") => {
                return Err(Misuse(format!(
                    "{shown} holds Java, which Squall does not run; name a YAML file, a streamparse \
                     topology or an executable"
                )));
            }
            Some("py") => return Ok(Self::Streamparse),
            Some("yaml" | "yml") => {}
            // What is read from a pipe would be gone.
            _ if !path.is_file() => {}
            _ => drop(File::open(path).and_then(|file| file.take(4).read_to_end(&mut start))),
        }
        let is_program = PROGRAM_STARTS.iter().any(|magic| start.starts_with(magic));
        Ok(if is_program { Self::Executable } else { Self::Yaml })
    }

    pub fn check_takes(self, args: &[String]) -> Result<(), Misuse> {
        if self == Self::Executable || args.is_empty() {
            return Ok(());
        }
        Err(Misuse(format!("only an executable takes arguments after --, and this is {self}")))
    }
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Yaml => "a YAML topology",
            Self::Streamparse => "a streamparse topology",
            Self::Executable => "an executable",
        })
    }
}
