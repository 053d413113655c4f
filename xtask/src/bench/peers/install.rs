//! Fetching and building the peers, under `target`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use squall::Failure;

use crate::integration::{maven, python};

pub(super) const STORM: &str = "2.8.0";
pub(super) const JSTORM: &str = "2.2.1";
pub(super) const FLINK: &str = "2.3.0";
const JACKSON: &str = "com.fasterxml.jackson.core:jackson-core:2.21.4";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Need {
    Squall,
    Timely,
    Flink,
    StormDaemons,
    StormWorker,
    JStorm,
    Python,
}

/// For each need, its program or class path, or why it cannot be had.
#[derive(Serialize, Deserialize)]
pub(super) struct Installed(BTreeMap<Need, Result<String, String>>);

impl Installed {
    pub(super) fn install(needs: impl IntoIterator<Item = Need>) -> Self {
        let install = |need| (need, install(need).map_err(|error| error.to_string()));
        Self(needs.into_iter().map(install).collect())
    }

    pub(super) fn get(&self, need: Need) -> Result<&str, Failure> {
        let installed = self.0.get(&need).ok_or_else(|| format!("{need:?} is not installed"))?;
        Ok(installed.as_deref().map_err(String::clone)?)
    }
}

/// Where the peers' programs are written.
pub(super) fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("peers")
}

/// Where they are built and run, and where the results go.
pub(super) fn output() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target").join("peers")
}

/// The version of timely that is built.
pub(super) fn timely_version() -> Option<String> {
    let lock = fs::read_to_string(sources().join("timely/Cargo.lock")).ok()?;
    Some(lock.split_once("name = \"timely\"\nversion = \"")?.1.split_once('"')?.0.to_owned())
}

fn install(need: Need) -> Result<String, Failure> {
    let storm = |part| maven::class_path(&[&format!("org.apache.storm:storm-{part}:{STORM}")]);
    match need {
        Need::Squall => build("squall"),
        Need::Timely => build("timely"),
        Need::Flink => {
            let jars = ["clients", "streaming-java"]
                .map(|it| format!("org.apache.flink:flink-{it}:{FLINK}"));
            compile("flink", &maven::class_path(&[&jars[0], &jars[1]])?, Vec::new())
        }
        Need::StormDaemons => compile("storm", &storm("server")?, Vec::new()),
        // As in Storm's distribution, a worker has only the client's libraries.
        Need::StormWorker => with_ours("storm", &storm("client")?),
        Need::JStorm => {
            let topologies = fs::read_to_string(sources().join("storm/StormTopologies.java"))?;
            let renamed = output().join("StormTopologies.java");
            fs::write(&renamed, topologies.replace("org.apache.storm", "backtype.storm"))?;
            let jar = format!("com.alibaba.jstorm:jstorm-core:{JSTORM}");
            compile("jstorm", &maven::class_path(&[&jar])?, vec![renamed])
        }
        Need::Python => Ok(python::environment()?.join("python").display().to_string()),
    }
}

fn build(engine: &str) -> Result<String, Failure> {
    let target = output().join(engine);
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["build", "--quiet", "--release", "--locked", "--target-dir"]).arg(&target);
    succeed(cargo.current_dir(sources().join(engine)))?;
    Ok(target.join(format!("release/{engine}-contender")).display().to_string())
}

fn with_ours(engine: &str, libraries: &str) -> Result<String, Failure> {
    let classes = output().join(format!("{engine}-classes"));
    Ok(format!("{}:{}:{libraries}", classes.display(), maven::class_path(&[JACKSON])?))
}

/// Compiles `files` and our programs for `engine` if they have changed, and gives their class path.
fn compile(engine: &str, libraries: &str, mut files: Vec<PathBuf>) -> Result<String, Failure> {
    for folder in ["common", engine] {
        for entry in fs::read_dir(sources().join(folder))? {
            files.extend(Some(entry?.path()).filter(|it| it.extension() == Some("java".as_ref())));
        }
    }
    files.sort();
    let (class_path, classes) =
        (with_ours(engine, libraries)?, output().join(format!("{engine}-classes")));
    let texts = files.iter().map(fs::read_to_string).collect::<Result<String, _>>()? + &class_path;
    let stamp = classes.join("compiled.txt");
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&texts) {
        let mut javac = Command::new(maven::java()?.with_file_name("javac"));
        javac.args(["--release", "17", "-proc:none", "-nowarn", "-cp", &class_path, "-d"]);
        succeed(javac.arg(&classes).args(files))?;
        fs::write(stamp, texts)?;
    }
    Ok(class_path)
}

fn succeed(command: &mut Command) -> Result<(), Failure> {
    let program = command.get_program().display().to_string();
    match command.status().map_err(|error| format!("cannot run {program}: {error}"))? {
        status if status.success() => Ok(()),
        status => Err(format!("{program} failed ({status})").into()),
    }
}
