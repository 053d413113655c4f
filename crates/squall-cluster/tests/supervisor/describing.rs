//! Running a package to learn its topology.

use std::time::Duration;

use squall::Config;
use squall::internal::PackageBuilder;
use squall_cluster::protocol::{JobOutcome, Task};

use crate::fixtures::*;

#[test]
fn an_executable_describes_its_topology_with_references_for_secrets() {
    let (rig, program) = (Rig::start(), std::env::current_exe().unwrap());
    let package =
        rig.upload(&PackageBuilder::executable(&program, programs::args("worker")).unwrap());
    let JobOutcome::Described(description) = rig.ask(Task::Describe { package }) else { panic!() };
    assert_eq!((description.name.as_str(), description.spec.components().count()), ("numbers", 2));
    assert_eq!(description.config, Config::new().with_secret_from_env("path", "PATH"));
}

#[test]
fn a_program_that_fails_is_refused_with_its_last_output() {
    let rig = Rig::start();
    let why = rig.refusal(&script("seq 100000; echo cannot reach pg://me:hunter2@db >&2; exit 4"));
    assert_mentions(
        &why,
        &["main exited with status 4 before it called squall::run", "100000\n", "me:******@db"],
    );
    assert!(why.len() < 1000, "{why}");
    assert_mentions(rig.refusal(&script("true")), &["status 0", "squall::run", "printed nothing"]);
    assert_mentions(
        rig.refusal(&executable("#!/no/such/ruby -w\n")),
        &["interpreter /no/such/ruby,"],
    );
    let too_new =
        script("echo \"main: /lib/libc.so.6: version 'GLIBC_9.9' not found\" >&2; exit 1");
    assert_mentions(
        rig.refusal(&too_new),
        &["GLIBC_9.9", "cargo build --release --target", "-musl"],
    );
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_missing_loader_is_named() {
    let mut program = std::fs::read("/bin/sh").unwrap();
    let at = program.windows(9).position(|bytes| bytes == b"/ld-linux").unwrap();
    program[at..at + 9].copy_from_slice(b"/ld-other");
    assert_mentions(
        Rig::start().refusal(&executable(program)),
        &["needs the loader", "/ld-other", "-musl"],
    );
}

#[test]
fn a_program_that_never_calls_run_is_stopped() {
    let rig = Rig::start_with(|options| options.limits.start = Duration::from_secs(2));
    let why = rig.refusal(&script("echo $$; exec sleep 600"));
    assert_mentions(&why, &["did not call squall::run within 2s"]);
    assert!(!is_alive(why.rsplit(' ').next().unwrap().parse().unwrap()));
}
