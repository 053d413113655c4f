//! Which of a folder's files stay out of a package.

use std::io::ErrorKind;
use std::path::Path;

use super::{PackageError, unreadable};

/// Hidden files hold version control, caches and credentials. The rest is made by builds and runs.
const USUAL: &str = ".*\n*~\n*.pyc\n__pycache__\n/target/\n/_build/\n/_resources/\n/logs/*";
/// Files that mark their folder as a Python environment, a cache such as Cargo's, or a cluster's.
const MARKS: [&str; 4] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", super::DATA_MARK];

/// The usual rules, then those of `.squallignore`. The last that matches decides.
pub(super) struct Ignore(Vec<Rule>);

struct Rule {
    pattern: String,
    keeps: bool,
    only_folders: bool,
}

impl Ignore {
    pub(super) fn of(root: &Path) -> Result<Self, PackageError> {
        let path = root.join(".squallignore");
        let own = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            other => other.map_err(|error| unreadable(&path, error))?,
        };
        let lines = USUAL.lines().chain(own.trim_start_matches('\u{feff}').lines()).map(str::trim);
        let rules =
            lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| Rule {
                pattern: line.trim_start_matches('!').trim_end_matches('/').to_owned(),
                keeps: line.starts_with('!'),
                only_folders: line.ends_with('/'),
            });
        Ok(Self(rules.collect()))
    }

    /// `path` is from the root, and `source` is where it is.
    pub(super) fn leaves_out(&self, path: &str, source: &Path) -> bool {
        let is_folder = source.is_dir();
        let applies = |rule: &&Rule| (is_folder || !rule.only_folders) && rule.matches(path);
        match self.0.iter().rfind(applies) {
            Some(rule) => !rule.keeps,
            None => is_folder && MARKS.iter().any(|mark| source.join(mark).exists()),
        }
    }
}

impl Rule {
    /// With a slash a pattern is a whole path. Without, it is a name at any depth.
    fn matches(&self, path: &str) -> bool {
        if !self.pattern.contains('/') {
            return name_matches(&self.pattern, path.rsplit('/').next().unwrap_or(path));
        }
        let patterns = self.pattern.trim_start_matches('/').split('/');
        patterns.clone().count() == path.split('/').count()
            && patterns.zip(path.split('/')).all(|(pattern, name)| name_matches(pattern, name))
    }
}

fn name_matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    between
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))
        })
        .is_some()
}
