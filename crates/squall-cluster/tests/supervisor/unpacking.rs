//! Zip files that no builder of ours would make.

use std::fs;
use std::io::{Cursor, Write};

use proptest::prelude::*;
use squall::internal::{MANIFEST_ENTRY, Manifest, PackageError};
use squall_cluster::package::{Inspection, add_jar_resources, unpack};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::fixtures::*;

type Zip = ZipWriter<Cursor<Vec<u8>>>;

const MANIFEST: &str = r#"{"format": 1, "program": {"kind": "executable", "path": "main"}}"#;

fn add(zip: &mut Zip, name: &str, bytes: &[u8]) {
    let deflated =
        SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated);
    zip.start_file(name, deflated).unwrap();
    zip.write_all(bytes).unwrap();
}

fn package(manifest: &str, more: impl FnOnce(&mut Zip)) -> Vec<u8> {
    let mut zip = Zip::new(Cursor::default());
    add(&mut zip, MANIFEST_ENTRY, manifest.as_bytes());
    add(&mut zip, "files/main", b"#!/bin/sh\n");
    more(&mut zip);
    zip.finish().unwrap().into_inner()
}

/// Also checks that it wrote its folder or nothing.
fn try_unpack(bytes: &[u8]) -> Result<Manifest, PackageError> {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "a.zip", bytes);
    let _ = Inspection::of(&file);
    let outcome = unpack(&file, &folder.path().join("out"));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1 + usize::from(outcome.is_ok()));
    outcome
}

fn replace_all(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    while let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
        bytes[at..at + old.len()].copy_from_slice(new);
    }
}

#[test]
fn no_entry_can_lead_out_of_the_folder() {
    assert!(try_unpack(&package(MANIFEST, |_| ())).is_ok());
    for (name, flaw) in [
        ("files/../../escaped", "leads out"),
        ("files//no/such/folder", "is absolute"),
        ("files/a/./b", "empty part"),
        ("files/..\\escaped", "backslash"),
        ("files/main/child", "both a file and a folder"),
    ] {
        assert_mentions(
            try_unpack(&package(MANIFEST, |zip| add(zip, name, b""))).unwrap_err(),
            &[flaw],
        );
    }
    let link = package(MANIFEST, |zip| {
        zip.add_symlink("files/up", "..", SimpleFileOptions::default()).unwrap()
    });
    assert_mentions(try_unpack(&link).unwrap_err(), &["up is a link"]);
    let mut twice = package(MANIFEST, |zip| add(zip, "files/twin", b""));
    replace_all(&mut twice, b"files/twin", b"files/main");
    assert_mentions(try_unpack(&twice).unwrap_err(), &["same name"]);
}

#[test]
fn a_manifest_must_be_known_and_name_its_own_files() {
    for (old, new, flaw) in
        [("1", "2", "upgrade"), ("main", "../main", "leads out"), ("main", "x", "not in it")]
    {
        assert_mentions(
            try_unpack(&package(&MANIFEST.replace(old, new), |_| ())).unwrap_err(),
            &[flaw],
        );
    }
}

#[test]
fn unpacking_is_bounded_whatever_the_sizes_claim() {
    let claiming = |size: u32| {
        let mut bytes = package(MANIFEST, |zip| add(zip, "files/zeros", &[0; 0x012345]));
        replace_all(&mut bytes, &0x012345_u32.to_le_bytes(), &size.to_le_bytes());
        try_unpack(&bytes).unwrap_err()
    };
    assert_mentions(claiming(100 << 20), &["would unpack to 101 MiB", "32 MiB"]);
    assert_mentions(claiming(7), &["cannot unpack zeros"]);
    let deep = package(MANIFEST, |zip| {
        (0..200).for_each(|n| add(zip, &format!("files/{n}/{}b", "a/".repeat(400)), b""))
    });
    assert_mentions(try_unpack(&deep).unwrap_err(), &["over 60000"]);
}

#[test]
fn a_jar_gives_its_resources_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let jar = package("", |zip| add(zip, "resources/bolts/a.py", b"pass"));
    let mut package = script("");
    add_jar_resources(&mut package, &write(folder.path(), "a.jar", jar)).unwrap();
    unpack(&write(folder.path(), "a.zip", package.build().unwrap()), &folder.path().join("out"))
        .unwrap();
    let files = folder.path().join("out/files");
    assert_eq!(fs::read(files.join("resources/bolts/a.py")).unwrap(), b"pass");
    assert_eq!(fs::read_dir(files).unwrap().count(), 2);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_package_unpacks_whole_or_not_at_all(changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut bytes = script("true").build().unwrap();
        changes.into_iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = byte);
        if let Ok(manifest) = try_unpack(&bytes) {
            prop_assert_eq!(manifest, script("true").manifest().clone());
        }
    }
}
