//! What every program that a supervisor starts has: a process group that ends with it, output that
//! is kept, and an environment without the cluster's token.

mod group;
mod output;

use std::process::{Command, ExitStatus};

use squall::internal::{Secret, WORKER_VARIABLE};

pub(crate) use group::Group;
pub use output::Sink;
pub(crate) use output::{NO_LAST_WORDS, Output};

/// `NOTIFY_SOCKET` would let a child speak to systemd for the supervisor.
const PRIVATE_VARIABLES: [&str; 4] =
    ["SQUALL_TOKEN", "SQUALL_TOKEN_FILE", "NOTIFY_SOCKET", WORKER_VARIABLE];

/// Keeps from `command` the variables that are this process's own, and any that holds `token`.
pub(crate) fn withhold(command: &mut Command, token: Option<&Secret>) {
    let token = token.map(|token| token.0.as_str()).filter(|token| !token.is_empty());
    for (name, value) in std::env::vars_os() {
        let holds_token = token.is_some_and(|token| value.to_string_lossy().contains(token));
        if holds_token || PRIVATE_VARIABLES.iter().any(|private| name == *private) {
            command.env_remove(name);
        }
    }
}

/// How a process ended, as words to follow its name.
pub(crate) fn ending(status: ExitStatus) -> String {
    use std::os::unix::process::ExitStatusExt;
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with status {code}"),
        (_, Some(9)) => "was killed (SIGKILL), by hand or for lack of memory".to_owned(),
        _ => format!("was ended by {status}"),
    }
}
