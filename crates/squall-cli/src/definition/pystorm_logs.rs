//! pystorm's log folder, which a topology from a Storm cluster may name and this machine not have.

use squall::Value;

use super::Diagnostics;
use super::model::{Definition, Located};

pub const KEY: &str = "pystorm.log.path";

/// Every component would die opening its file. Without the key, pystorm logs through its worker.
pub fn forget_missing_folder(definition: &mut Definition, diagnostics: &mut Diagnostics) {
    if let Some(Located { value: Value::String(path), at }) = definition.config.get(KEY)
        && !definition.folder.join(&path[..]).is_dir()
    {
        let message = format!("there is no folder {path} here, so pystorm logs to standard error");
        diagnostics.warn(at.problem(message));
        definition.config.remove(KEY);
    }
}
