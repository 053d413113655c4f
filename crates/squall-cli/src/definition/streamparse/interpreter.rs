//! Finding a project's Python, and running `describe.py` in it.

use std::env;
use std::io::Read;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::definition::files;

const SCRIPT: &str = include_str!("describe.py");
/// Importing a project can load a large model.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MAX_DESCRIPTION_BYTES: u64 = 8 << 20;

/// The interpreters that may have streamparse, the most deliberate choice first.
pub fn candidates(project: &Path, chosen: Option<&Path>) -> Vec<PathBuf> {
    if let Some(chosen) = chosen {
        let found = (chosen.components().count() == 1).then(|| on_path(chosen)).flatten();
        return vec![found.unwrap_or_else(|| chosen.to_owned())];
    }
    let active = env::var_os("VIRTUAL_ENV").map(PathBuf::from);
    let environments = active.into_iter().chain([".venv", "venv"].map(|name| project.join(name)));
    let all = environments
        .map(|environment| environment.join("bin/python"))
        .chain(on_path("streamparse_run").and_then(|script| interpreter_of(&script)))
        .chain(on_path("python3"))
        .chain(on_path("python"));
    let mut found: Vec<PathBuf> = Vec::new();
    for python in all.filter(|python| python.is_file()) {
        // Two names in one folder are one installation. A link to elsewhere may be a virtualenv.
        if !found.iter().any(|earlier| earlier.parent() == python.parent()) {
            found.push(python);
        }
    }
    found
}

fn on_path(program: impl AsRef<Path>) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(&program))
        .find(|path| path.is_file())
}

/// The Python in a script's `#!` line. Tools such as pipx put only the script on the PATH.
fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let text = String::from_utf8(files::read_bytes(script).ok()?).ok()?;
    let program = Path::new(text.lines().next()?.strip_prefix("#!")?.trim());
    program.file_name()?.to_str()?.starts_with("python").then(|| program.to_owned())
}

/// The one line of JSON that the script prints. What the project prints goes to standard error.
pub fn describe(
    python: &Path,
    topology: &Path,
    environment: Option<&str>,
) -> Result<String, String> {
    let cannot = |why: &dyn std::fmt::Display| {
        format!("cannot describe {} with {}: {why}", topology.display(), python.display())
    };
    let mut child = Command::new(path::absolute(python).map_err(|error| cannot(&error))?)
        .args(["-B", "-c", SCRIPT])
        .arg(topology)
        .args(environment)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| cannot(&error))?;
    let (send, printed) = mpsc::channel();
    let reader = child.stdout.take().map(|stdout| {
        std::thread::Builder::new().spawn(move || {
            let mut lines = std::io::BufRead::lines(std::io::BufReader::new(
                stdout.take(MAX_DESCRIPTION_BYTES),
            ));
            // A hook that Python runs as it starts can print before the script does.
            let _ = send.send(
                lines.find(|line| line.as_ref().map_or(true, |line| line.starts_with("{\""))),
            );
        })
    });
    let line = printed.recv_timeout(LONGEST_WAIT);
    // The project may have started threads that would keep it alive. One whose output has closed is
    // already ending, and keeps its own status.
    let _ = child.kill();
    let status = child.wait().map_err(|error| cannot(&error))?;
    reader.transpose().map_err(|error| cannot(&error))?;
    match line {
        Ok(Some(line)) => line.map_err(|error| cannot(&error)),
        Ok(None) => Err(cannot(&format_args!("it ended without an answer ({status})"))),
        Err(_) => Err(cannot(&format_args!("it took more than {LONGEST_WAIT:?}"))),
    }
}
