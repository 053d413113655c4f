//! What goes into a package.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Cursor;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use squall::internal::{PackageBuilder, PackageError, Program};
use squall_cluster::package::PackageCache;

use crate::fixtures::*;

fn yaml(folder: &Path) -> Result<PackageBuilder, PackageError> {
    PackageBuilder::yaml(&folder.join("t.yaml"), &[], BTreeMap::new())
}

fn files_of(package: &PackageBuilder) -> Vec<String> {
    let zip = zip::ZipArchive::new(Cursor::new(package.build().unwrap())).unwrap();
    let names =
        zip.file_names().filter_map(|name| Some(name.ok()?.strip_prefix("files/")?.to_owned()));
    names.filter(|name| !name.ends_with('/')).collect()
}

#[test]
fn equal_files_make_equal_bytes_whatever_their_order_times_and_modes() {
    let pack = |names: [&str; 3], mode| {
        let folder = tempfile::tempdir().unwrap();
        for name in names {
            let file = File::open(write(folder.path(), name, name)).unwrap();
            file.set_permissions(Permissions::from_mode(mode)).unwrap();
            file.set_modified(
                SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(u64::from(mode) << 22),
            )
            .unwrap();
        }
        yaml(folder.path()).unwrap().build().unwrap()
    };
    assert_eq!(pack(["t.yaml", "a/b", "c"], 0o644), pack(["c", "a/b", "t.yaml"], 0o600));
    assert_ne!(pack(["t.yaml", "a/b", "c"], 0o644), pack(["t.yaml", "a/b", "c"], 0o755));
}

#[test]
fn what_a_topology_does_not_need_is_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let kept = [".settings", "data/keep.csv", "requirements.txt", "src/target/a.py", "t.yaml"];
    let left = [
        ".git/HEAD",
        ".env",
        "target/x",
        "src/__pycache__/a",
        "env/pyvenv.cfg",
        "data/big.csv",
        "t.yaml~",
    ];
    kept.iter().chain(&left).for_each(|path| drop(write(folder.path(), path, "")));
    write(folder.path(), ".squallignore", "# samples\r\ndata/*.csv\r\n!keep.*\r\n!.settings\r\n");
    let package = yaml(folder.path()).unwrap();
    assert_eq!(files_of(&package), kept);
    assert_eq!(
        package.manifest().python.as_ref().unwrap().file.as_deref(),
        Some("requirements.txt")
    );
}

#[test]
fn a_streamparse_project_requires_streamparse_and_its_topologys_file() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "config.json", "{}");
    write(folder.path(), "virtualenvs/count.txt", "six");
    for (name, file) in [("count", Some("virtualenvs/count.txt")), ("other", None)] {
        let path = format!("topologies/{name}.py");
        let package = PackageBuilder::streamparse(&write(folder.path(), &path, ""), None).unwrap();
        assert_eq!(package.manifest().program, Program::Streamparse { path, environment: None });
        let python = package.manifest().python.as_ref().unwrap();
        assert_eq!(
            (python.file.as_deref(), &python.packages[..]),
            (file, &["streamparse".to_owned()][..])
        );
    }
}

#[test]
fn links_empty_folders_and_execute_bits_survive_the_trip() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    write(folder.path(), "t.yaml", "");
    fs::set_permissions(write(folder.path(), "bin/tool", "é"), Permissions::from_mode(0o4700))
        .unwrap();
    fs::create_dir(folder.path().join("out")).unwrap();
    symlink("bin", folder.path().join("alias")).unwrap();
    let files =
        fetch(&PackageCache::new(cache.path()), &yaml(folder.path()).unwrap().build().unwrap())
            .files();
    let tool = files.join("alias/tool").symlink_metadata().unwrap();
    assert_eq!((tool.len(), tool.permissions().mode() & 0o4100), (2, 0o100));
    assert!(files.join("out").is_dir());

    symlink("..", folder.path().join("bin/up")).unwrap();
    assert_mentions(
        yaml(folder.path()).err().unwrap(),
        &["up is a link to a folder that it is in"],
    );
}

#[test]
fn a_package_that_is_too_big_says_what_is() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "t.yaml", "");
    File::create(write(folder.path(), "dumps/all.sql", "")).unwrap().set_len(3 << 30).unwrap();
    let error = yaml(folder.path()).unwrap().build().unwrap_err();
    assert_mentions(error, &["the most is 1024 MiB: dumps/ has 3072 MiB;", ".squallignore"]);
}
