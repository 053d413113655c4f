//! Tasks for developing Squall: `cargo xtask --help`.

mod bench;
mod integration;

use clap::Parser;
use squall::Failure;

#[derive(Parser)]
#[command(name = "cargo xtask", about = "Tasks for developing Squall")]
enum Task {
    /// Measure speed, latency and memory, and compare each with its target
    Bench(bench::Options),
    /// Start real servers on loopback, and run the tests that need them
    Integration(integration::Options),
}

fn main() -> Result<(), Failure> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Integration(options) => integration::run(&options),
    }
}
