//! Where bytes come from.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::error::{Problem, TextError};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    File(PathBuf),
    Stdin,
    Builtin(&'static str),
}

impl Source {
    /// The file that a command-line argument names, with `-` for standard input.
    pub fn from_argument(path: &Path) -> Self {
        if path.as_os_str() == "-" { Self::Stdin } else { Self::File(path.to_owned()) }
    }

    /// Whether a person types it.
    pub fn is_typed(&self) -> bool {
        matches!(self, Self::Stdin) && io::stdin().is_terminal()
    }

    /// Finds a missing or unreadable file before any work is done.
    pub fn check(&self) -> Result<(), TextError> {
        let Self::File(path) = self else { return Ok(()) };
        check_file(path).map_err(|problem| TextError { source: self.clone(), problem })
    }

    /// The bytes from `offset` on. Opening a named pipe blocks until it has a writer.
    pub(super) fn open_at(&self, offset: u64) -> io::Result<Box<dyn Read>> {
        match self {
            Self::File(path) => {
                let mut file = File::open(path)?;
                // A pipe refuses even a seek to where it is.
                if offset > 0 {
                    file.seek(SeekFrom::Start(offset))?;
                }
                Ok(Box::new(file))
            }
            Self::Stdin if offset > 0 => Err(io::ErrorKind::NotSeekable.into()),
            Self::Stdin => Ok(Box::new(io::stdin())),
            Self::Builtin(text) => {
                let mut bytes = io::Cursor::new(*text);
                bytes.set_position(offset);
                Ok(Box::new(bytes))
            }
        }
    }
}

fn check_file(path: &Path) -> Result<(), Problem> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err(Problem::Directory);
    }
    // Opening and closing a named pipe would send its writer away.
    if metadata.is_file() {
        File::open(path)?;
    }
    Ok(())
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Builtin(_) => f.write_str("the built-in text"),
        }
    }
}
