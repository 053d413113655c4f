//! Where a daemon keeps its files.

use std::env;
use std::path::{self, Path, PathBuf};

use squall::internal::DATA_MARK;

/// `given`, or else a folder for `daemon` among the user's own. The working directory would make a
/// cluster's topologies depend on where it is started.
pub fn choose(given: Option<&Path>, daemon: &str) -> Result<PathBuf, String> {
    if let Some(given) = given {
        return path::absolute(given).map_err(|error| format!("cannot use {given:?}: {error}"));
    }
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let state = absolute("XDG_STATE_HOME").or_else(|| Some(absolute("HOME")?.join(".local/state")));
    let state = state.ok_or("there is no home directory to keep files in; give --data-dir")?;
    Ok(state.join("squall").join(daemon))
}

/// Keeps it out of the package of a topology whose folder it is in, unless it is that folder.
pub fn mark(directory: &Path) {
    // Whatever keeps this from being written troubles the daemon too, which says so.
    let _ = std::fs::write(directory.join(DATA_MARK), "");
}
