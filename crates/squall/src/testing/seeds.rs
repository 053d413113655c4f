//! Running one test under many seeds.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::Simulation;
use crate::component::Failure;

/// Runs `test` with a fresh [`Simulation`] for each seed in `0..seeds`.
///
/// `SQUALL_SEED=n` in the environment runs that seed alone, and `SQUALL_SEEDS=n` changes how many
/// are run. `SQUALL_TEST_WORKERS=n` [divides](Simulation::set_workers) each topology among that many
/// workers.
///
/// # Panics
///
/// At the first seed for which `test` panics or gives an error, with the command that replays it.
pub fn for_each_seed(seeds: u64, mut test: impl FnMut(&mut Simulation) -> Result<(), Failure>) {
    let seeds = match (number_in("SQUALL_SEED"), number_in("SQUALL_SEEDS")) {
        (Some(only), _) => only..only.saturating_add(1),
        (None, count) => 0..count.unwrap_or(seeds),
    };
    for seed in seeds {
        let replay = || {
            let thread = std::thread::current();
            let name = thread.name().filter(|name| *name != "main").unwrap_or_default();
            format!("seed {seed} failed; replay it with: SQUALL_SEED={seed} cargo test {name}")
        };
        let mut simulation = Simulation::new(seed);
        simulation.set_workers(number_in("SQUALL_TEST_WORKERS").unwrap_or(1) as usize);
        match catch_unwind(AssertUnwindSafe(|| test(&mut { simulation }))) {
            Ok(Ok(())) => {}
            Ok(Err(failure)) => panic!("{failure}\n{}", replay()),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text =
                    text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                eprintln!("{}", replay());
                resume_unwind(Box::new(format!("{text}\n{}", replay())));
            }
        }
    }
}

fn number_in(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(
        text.parse()
            .unwrap_or_else(|_| panic!("{variable} must be a whole number, but is {text:?}")),
    )
}
