//! Folders, running topologies and child processes.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use squall::{
    Completion, Config, DEAD_LETTER_STREAM, Feed, Grouping, LocalCluster, TopologyBuilder,
    TopologyHandle, Value,
};
use squall_connectors::{Connect, FileSource, Source, Step};

pub const PATIENCE: Duration = Duration::from_secs(90);

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

/// A line for each number.
pub fn numbers(range: std::ops::Range<usize>) -> String {
    range.map(|number| format!("{number}\n")).collect()
}

pub fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

pub fn sorted_lines(text: &str) -> Vec<String> {
    sorted(text.lines().map(str::to_owned).collect())
}

pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn source(&self, pattern: &str) -> FileSource {
        FileSource::new(self.path(pattern))
    }

    pub fn checkpoints(&self) -> Config {
        checkpoints(self.path("state"))
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let mut file = File::options().append(true).create(true).open(self.path(name)).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// The names in `out` that are hidden, or those that are not.
    pub fn names(&self, hidden: bool) -> Vec<String> {
        let entries = fs::read_dir(self.path("out")).into_iter().flatten();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        sorted(names.filter(|name| name.starts_with('.') == hidden).collect())
    }

    /// The text of each file in `out`, by name.
    pub fn output(&self) -> Vec<String> {
        let text_of = |name: String| {
            let (mut file, mut text) =
                (File::open(self.path("out").join(&name)).unwrap(), String::new());
            match name.ends_with(".gz") {
                true => MultiGzDecoder::new(file).read_to_string(&mut text).unwrap(),
                false => file.read_to_string(&mut text).unwrap(),
            };
            text
        };
        self.names(false).into_iter().map(text_of).collect()
    }
}

pub fn checkpoints(location: PathBuf) -> Config {
    Config::new().with_checkpoints(location).with_checkpoint_interval(Duration::from_millis(20))
}

type Shared<T> = Arc<Mutex<Vec<T>>>;

/// A running topology, with the tuples and dead letters that have come out of its connector.
pub struct Running {
    pub handle: TopologyHandle,
    rows: Shared<Vec<Value>>,
    letters: Shared<(String, Vec<Value>)>,
    _cluster: LocalCluster,
}

impl Running {
    pub fn source(source: impl Source, tasks: usize, config: Config) -> Self {
        let (mut builder, rows) = (TopologyBuilder::new(), Shared::default());
        builder.set_source("it", source, tasks).unwrap();
        let kept = rows.clone();
        builder
            .set_fn_bolt(
                "rows",
                move |row, _| {
                    kept.lock().unwrap().push(row.values().to_vec());
                    Ok(())
                },
                1,
            )
            .shuffle_grouping("it");
        Self { rows, ..Self::start(builder, config) }
    }

    pub fn sink(sink: impl Step, fields: &[&str]) -> (Feed, Self) {
        let mut builder = TopologyBuilder::new();
        let feed = builder.set_feed("feed", fields.to_vec());
        builder.set_step("it", sink, 1, "feed", Grouping::Shuffle).unwrap();
        (feed, Self::start(builder, Config::new()))
    }

    pub fn copy(source: impl Source, sink: impl Step, tasks: usize, config: Config) -> Self {
        let mut builder = TopologyBuilder::new();
        builder.set_source("in", source, tasks).unwrap();
        builder.set_step("it", sink, tasks, "in", Grouping::Shuffle).unwrap();
        Self::start(builder, config)
    }

    /// The connector's id must be `it`.
    pub fn start(mut builder: TopologyBuilder, config: Config) -> Self {
        let letters = Shared::default();
        let kept = letters.clone();
        builder
            .set_fn_bolt(
                "letters",
                move |letter, _| {
                    kept.lock().unwrap().push((letter.get("error")?, letter.get("values")?));
                    Ok(())
                },
                1,
            )
            .shuffle_grouping(("it", DEAD_LETTER_STREAM));
        let cluster = LocalCluster::new().unwrap();
        let handle = cluster.submit("test", config, builder.create_topology().unwrap()).unwrap();
        Self { handle, rows: Shared::default(), letters, _cluster: cluster }
    }

    pub fn outcome(&self) -> squall::Result<Completion> {
        self.handle.wait_timeout(PATIENCE).expect("the run did not end")
    }

    pub fn completed(self) -> Self {
        self.outcome().unwrap();
        self
    }

    pub fn stopped(self) -> Self {
        self.handle.kill(PATIENCE).unwrap();
        self
    }

    pub fn rows(&self) -> Vec<Vec<Value>> {
        self.rows.lock().unwrap().clone()
    }

    /// Each row, with a slash between its values.
    pub fn texts(&self) -> Vec<String> {
        self.rows()
            .iter()
            .map(|row| Vec::from_iter(row.iter().map(Value::to_string)).join("/"))
            .collect()
    }

    pub fn letters(&self) -> Vec<(String, Vec<Value>)> {
        self.letters.lock().unwrap().clone()
    }

    pub fn wait_for(&self, text: &str) {
        wait_until(&format!("{text:?} is read"), || self.texts().iter().any(|row| row == text));
    }

    pub fn wait_for_error(&self, part: &str) {
        let is_shown = || self.handle.errors().iter().any(|error| error.message().contains(part));
        wait_until(&format!("an error says {part:?}"), is_shown);
    }
}

const CHILD: &str = "SQUALL_TEST_CHILD";

/// Runs the calling test again in a process of its own, where [`as_child`] gives `argument`.
pub fn child(argument: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap(), "--quiet"])
        .env(CHILD, argument);
    command
}

/// In a child, runs `main` and exits. In the test itself, does nothing.
pub fn as_child(main: impl FnOnce(&str)) {
    if let Ok(argument) = std::env::var(CHILD) {
        main(&argument);
        std::process::exit(0);
    }
}

/// A child that gets SIGKILL when this is dropped.
pub struct Process(pub Child);

impl Process {
    pub fn succeeds(&mut self) -> bool {
        wait_until("the child exits", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().success()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
