//! Tests against real servers.
//!
//! A [`Suite`] is a [`Server`] and the `#[ignore]`d tests that need it. To add one, write a module
//! like [`seaweedfs`] and give it a variant.

mod conda;
mod control;
mod seaweedfs;
mod server;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use clap::{Args, ValueEnum};
use control::Control;
use server::{Process, Running, Server};
use squall::Failure;

/// For one suite's tests, without building them.
const TEST_TIME: Duration = Duration::from_secs(600);

#[derive(Args)]
pub(crate) struct Options {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Checkpoints on SeaweedFS
    S3,
}

impl Suite {
    fn server(self) -> Result<Server, Failure> {
        match self {
            Self::S3 => seaweedfs::server(),
        }
    }

    /// Arguments of `cargo test`, and the filters for each test program that they select.
    fn tests(self) -> (&'static [&'static str], &'static [(&'static str, &'static str)]) {
        match self {
            Self::S3 => (
                &["--package=squall", "--features=s3"],
                &[("--lib", "store::s3"), ("--test=s3", "")],
            ),
        }
    }
}

pub(crate) fn run(options: &Options) -> Result<(), Failure> {
    let suites = if options.suites.is_empty() { Suite::value_variants() } else { &options.suites };
    suites.iter().try_for_each(|suite| run_suite(*suite))
}

fn run_suite(suite: Suite) -> Result<(), Failure> {
    let (server, (package, programs)) = (suite.server()?, suite.tests());
    let targets = programs.iter().map(|(target, _)| target);
    if !cargo_test(package).args(targets).arg("--no-run").status()?.success() {
        return Err("the tests did not build".into());
    }
    let (mut running, control) = (Running::start(&server)?, Control::listen()?);
    let mut passed = true;
    for (target, filter) in programs {
        let mut tests = cargo_test(package);
        // One at a time, since a test may stop the server.
        tests.args([target, "--", filter, "--include-ignored", "--test-threads=1"]);
        server.point_at(&mut tests);
        tests.env("SQUALL_TEST_CONTROL", control.address()?);
        let status = Process::spawn(&mut tests)?.wait(TEST_TIME, || control.serve(&mut running))?;
        passed &= status.success();
    }
    if passed { Ok(()) } else { Err(running.failure("has tests that failed")) }
}

fn cargo_test(package: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(workspace()).arg("test").args(package);
    command
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// Where servers are installed, and keep their data and logs.
fn servers_directory() -> PathBuf {
    workspace().join("target/servers")
}
