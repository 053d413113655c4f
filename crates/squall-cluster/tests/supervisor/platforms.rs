//! Executables for other machines.

use squall::internal::PackageError;
use squall_cluster::package::{Inspection, Platform};

use crate::fixtures::*;

fn inspect(program: &[u8]) -> Result<Inspection, PackageError> {
    let folder = tempfile::tempdir().unwrap();
    Inspection::of(&write(folder.path(), "a.zip", executable(program).build().unwrap()))
}

fn pe() -> Vec<u8> {
    [&b"MZ"[..], &[0; 58], &[64, 0, 0, 0], b"PE\0\0\x64\x86"].concat()
}

#[test]
fn each_format_tells_its_platforms() {
    let universal =
        [&b"\xca\xfe\xba\xbe\0\0\0\x02\x01\0\0\x07"[..], &[0; 16], b"\x01\0\0\x0c"].concat();
    for (program, platforms) in [
        (&b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\xb7\0"[..], &["Linux on aarch64"][..]),
        (b"\xcf\xfa\xed\xfe\x0c\0\0\x01", &["macOS on aarch64"]),
        (&universal, &["macOS on x86_64", "macOS on aarch64"]),
        (&pe(), &["Windows on x86_64"]),
    ] {
        assert_eq!(
            Vec::from_iter(inspect(program).unwrap().platforms.iter().map(Platform::to_string)),
            platforms
        );
        (0..program.len()).for_each(|length| assert!(inspect(&program[..length]).is_err()));
    }
    assert!(
        inspect(&std::fs::read("/bin/sh").unwrap()).unwrap().platforms.contains(&Platform::here())
    );
}

#[test]
fn the_wrong_platform_is_refused_with_the_command_for_the_right_one() {
    let cluster = [Platform::new("linux", "aarch64")];
    let error = inspect(&pe()).unwrap().check_platforms(&cluster).unwrap_err();
    let command = "cargo build --release --target aarch64-unknown-linux-musl";
    assert_mentions(error, &["built for Windows on x86_64", "runs Linux on aarch64", command]);
    assert_eq!(inspect(b"#!/bin/sh\n").unwrap().check_platforms(&cluster), Ok(()));

    let rig = Rig::start();
    assert_mentions(rig.refusal(&executable(pe())), &["built for Windows", "cargo build"]);
    assert_eq!(wait_for("a heartbeat", || rig.heartbeat().node.platform), Platform::here());
}

#[test]
fn what_no_machine_can_run_is_refused() {
    assert_mentions(inspect(b"print(1)").unwrap_err(), &["neither an executable nor a script"]);
    assert_mentions(inspect(b"#!/bin/sh\r\n").unwrap_err(), &["Windows line ends"]);
    assert_mentions(inspect(b"PK\x03\x04").unwrap_err(), &["jar"]);
}
