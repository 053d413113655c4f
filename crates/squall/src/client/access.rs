//! Where a cluster is and what opens it, from flags or else the environment.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::worker::protocol::Secret;

const DEFAULT_URL: &str = "http://127.0.0.1:8080";
const MAX_TOKEN_BYTES: u64 = 4096;

/// The way to a cluster.
#[derive(Clone, Debug)]
pub struct Access {
    /// The URL of each Nimbus, with commas between.
    pub urls: String,
    /// The cluster's token.
    pub token: Option<Secret>,
    /// The authorities to trust, in place of the public ones.
    pub ca_file: Option<PathBuf>,
}

impl Access {
    /// What is not given comes from `SQUALL_NIMBUS`, `SQUALL_TOKEN_FILE` or else `SQUALL_TOKEN`, and
    /// `SQUALL_CA_FILE`.
    pub fn resolve(
        urls: Option<&str>,
        token_file: Option<&Path>,
        ca_file: Option<&Path>,
    ) -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().trim().to_owned());
        let file = |given: Option<&Path>, name| {
            given.map(Path::to_owned).or_else(|| variable(name).map(PathBuf::from))
        };
        let token = file(token_file, "SQUALL_TOKEN_FILE").as_deref().map(read_token).transpose()?;
        let urls = urls.map(str::to_owned).or_else(|| text("SQUALL_NIMBUS"));
        Ok(Self {
            urls: urls.unwrap_or_else(|| DEFAULT_URL.to_owned()),
            token: token.or_else(|| text("SQUALL_TOKEN")).map(Secret),
            ca_file: file(ca_file, "SQUALL_CA_FILE"),
        })
    }
}

fn read_token(path: &Path) -> Result<String> {
    let refuse = |why: &dyn std::fmt::Display| {
        let message = format!("cannot read a token from {}: {why}", path.display());
        Error::new(ErrorKind::InvalidRequest, message)
    };
    let mut text = String::new();
    let read = File::open(path).and_then(|f| f.take(MAX_TOKEN_BYTES + 1).read_to_string(&mut text));
    match text.trim_start_matches('\u{feff}').trim() {
        _ if read.map_err(|error| refuse(&error))? as u64 > MAX_TOKEN_BYTES => {
            Err(refuse(&"it is too long to be one"))
        }
        "" => Err(refuse(&"it is empty")),
        token => Ok(token.to_owned()),
    }
}
