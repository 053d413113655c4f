//! Environments that real pip builds.

use std::fs;
use std::time::Duration;

use squall::internal::PackageBuilder;

use crate::fixtures::programs::worker_after;
use crate::fixtures::*;

fn requiring(requirements: &str, mut package: PackageBuilder) -> PackageBuilder {
    package.add_bytes("requirements.txt", requirements, false).unwrap();
    package.require_python_file("requirements.txt");
    package
}

#[test]
#[ignore = "needs Python and a package index; run `cargo xtask integration python`"]
fn an_environment_is_built_once_comes_first_on_the_path_and_is_rebuilt_if_damaged() {
    const SHOW: &str = "python -c 'import six; print(\"six\", six.__version__, six.__file__)'";
    let mut rig = Rig::start();
    let mut worker = rig.worker(&requiring("six==1.16.0\n", worker_after(SHOW)));
    rig.order(&[worker.clone()]);
    rig.until(|worker| worker.waiting_for.as_deref() == Some("installing its Python requirements"));
    rig.until_acked(10);

    let other = requiring("six==1.16.0\n", worker_after(&format!("{SHOW} # another")));
    (worker.id.epoch, worker.package) = (2, rig.upload(&other));
    rig.order(&[worker]);
    rig.until(|worker| {
        worker.id.epoch == 2 && worker.report.as_ref().is_some_and(|r| r.counts.acked == 10)
    });
    let log = rig.log_on_disk();
    assert_eq!(
        ["Successfully installed", "six 1.16.0 "].map(|text| log.matches(text).count()),
        [1, 2]
    );

    let module = log.lines().find_map(|line| line.strip_prefix("six 1.16.0 ")).unwrap();
    assert!(module.starts_with(rig.folder().join("python").to_str().unwrap()), "{module}");
    fs::write(module, "").unwrap();
    rig.restart();
    rig.until_acked(20);
    let log = rig.log_on_disk();
    assert_eq!(["six.py is damaged", "six 1.16.0 "].map(|text| log.matches(text).count()), [1, 3]);
}

#[test]
#[ignore = "needs Python and a package index; run `cargo xtask integration python`"]
fn the_installers_error_is_shown_and_no_environment_is_left() {
    let rig = Rig::start();
    let why = rig.refusal(&requiring("six==0.0.0\n", worker_after("")));
    assert_mentions(
        why,
        &[
            "cannot install the Python requirements",
            "No matching distribution found for six==0.0.0",
        ],
    );
    assert_eq!(fs::read_dir(rig.folder().join("python")).unwrap().count(), 0);
}

#[test]
fn a_python_that_is_missing_or_hangs_is_told_of() {
    let package = requiring("", worker_after(""));
    let rig = Rig::start_with(|options| options.python = "/no/such/python".into());
    assert_mentions(
        rig.refusal(&package),
        &["needs Python 3", "/no/such/python", "cannot be started"],
    );

    let cache = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let hanging = script("exec sleep 600").build().unwrap();
    let hanging = fetch(&squall_cluster::package::PackageCache::new(cache.path()), &hanging);
    let rig = Rig::start_with(|options| {
        (options.python, options.limits.install) =
            (hanging.files().join("main"), Duration::from_millis(500));
    });
    assert_mentions(rig.refusal(&package), &["did not finish within 500ms"]);
}
