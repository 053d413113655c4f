//! The cache of unpacked packages.

use std::fs;
use std::io::Write;

use squall_cluster::package::{PackageCache, checksum_of};

use crate::fixtures::*;

#[test]
fn a_download_that_does_not_match_its_checksum_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let other = |sink: &mut dyn Write| {
        sink.write_all(&script("").build().unwrap()).map_err(|e| e.to_string())
    };
    let fetch = |checksum: &str| {
        PackageCache::new(folder.path()).fetch(checksum, &other, &silently()).unwrap_err()
    };
    assert_mentions(fetch(&checksum_of(b"")), &["arrived damaged"]);
    assert_mentions(fetch("../up"), &["not the checksum"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn a_repair_keeps_what_the_topology_wrote() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, mut package) = (PackageCache::new(folder.path()), script(""));
    ["appended", "changed", "lib/lost"]
        .iter()
        .for_each(|path| package.add_bytes(path, "old", false).unwrap());
    let package = package.build().unwrap();
    let files = fetch(&cache, &package).files();
    for (path, text) in [("appended", "old, more"), ("changed", "new"), ("made", "new")] {
        write(&files, path, text);
    }
    fs::remove_dir_all(files.join("lib")).unwrap();
    fetch(&cache, &package);
    let read = |path| fs::read_to_string(files.join(path)).unwrap();
    let found = ["appended", "changed", "changed.damaged", "lib/lost", "made"].map(read);
    assert_eq!(found, ["old, more", "old", "new", "old", "new"]);
}

#[test]
fn collection_spares_what_is_in_use_and_the_four_used_last() {
    let folder = tempfile::tempdir().unwrap();
    let cache = PackageCache::new(folder.path());
    let fetch = |n: usize| fetch(&cache, &script(&n.to_string()).build().unwrap());
    let in_use = fetch(0);
    let others: Vec<_> = (1..=6).map(|n| fetch(n).files()).collect();
    write(folder.path(), "abandoned.unpacking/a", "");
    cache.collect();
    assert!(in_use.files().exists());
    assert_eq!(
        Vec::from_iter(others.iter().map(|files| files.exists())),
        [false, false, true, true, true, true]
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 5);
}
