//! Messages for the person running the program.
//!
//! They go to `tracing`. A program with no subscriber gets them on standard error, because a
//! failure whose reason nobody can see is worse than an unwanted line.

use std::fmt::Display;
use std::io::Write;

use tracing::subscriber::NoSubscriber;

pub(crate) fn warn(topology: &str, message: impl Display) {
    if !write_if_unheard(topology, &message) {
        tracing::warn!(topology, "{message}");
    }
}

pub(crate) fn info(topology: &str, message: impl Display) {
    if !write_if_unheard(topology, &message) {
        tracing::info!(topology, "{message}");
    }
}

fn write_if_unheard(topology: &str, message: &dyn Display) -> bool {
    let unheard = tracing::dispatcher::get_default(|dispatch| dispatch.is::<NoSubscriber>());
    // A simulation's faults are meant, and a thousand seeds of them would bury a test's output.
    if unheard && !crate::random::is_seeded() {
        // Unlike `eprintln!`, this does not panic when standard error is closed.
        let _ = writeln!(std::io::stderr(), "squall: {topology}: {message}");
    }
    unheard
}
