use std::fmt::{self, Write};
use std::ops::Deref;
use std::process::Command;
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use squall::{
    BoltDeclarer, Completion, Config, Ending, FailReason, Feed, IntoValues, LocalCluster,
};
use squall::{ShellComponent, TopologyBuilder, TopologyHandle, Value, Values};
use tracing::{Event, Metadata, span};

pub const DEADLINE: Duration = Duration::from_secs(90);
pub const CHILDREN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/multilang/children");

/// See the script for what it does with `setup`.
pub fn scripted(kind: &str, setup: &str) -> ShellComponent {
    ShellComponent::new(["python3", "-S", "scripted.py", kind, setup]).current_dir(CHILDREN)
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < DEADLINE, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: impl fmt::Display, part: &str) {
    assert!(text.to_string().contains(part), "{part:?} is not in: {text}");
}

fn test_name() -> String {
    std::thread::current().name().unwrap().to_owned()
}

/// A command that runs this test again in another process, where this call runs `role` and exits.
pub fn this_test_as(role: impl FnOnce() -> squall::Result<()>) -> ShellComponent {
    const VARIABLE: &str = "SQUALL_TEST_IS_CHILD";
    if std::env::var_os(VARIABLE).is_some() {
        std::process::exit(role().map_err(|error| eprintln!("{error}")).is_err().into());
    }
    let program = std::env::current_exe().unwrap().to_str().unwrap().to_owned();
    ShellComponent::new([&program, &test_name(), "--exact", "--nocapture"]).env(VARIABLE, "1")
}

/// A child that serves what `add` adds.
pub fn served(add: impl FnOnce(&mut TopologyBuilder)) -> ShellComponent {
    this_test_as(|| {
        let mut components = TopologyBuilder::new();
        add(&mut components);
        squall::multilang::serve(components)
    })
}

pub fn command(shell: &ShellComponent) -> Command {
    let mut command = Command::new(&shell.argv()[0]);
    command.args(&shell.argv()[1..]).envs(shell.get_envs());
    command
}

/// What a bolt has been sent.
#[derive(Clone, Default)]
pub struct Sink(Arc<Mutex<Vec<Values>>>);

impl Sink {
    pub fn add<'a>(&self, builder: &'a mut TopologyBuilder, id: &str) -> BoltDeclarer<'a> {
        let rows = self.0.clone();
        builder.set_fn_bolt(
            id,
            move |input, _| {
                rows.lock().extend((!input.is_tick()).then(|| input.values()));
                Ok(())
            },
            1,
        )
    }

    pub fn after(builder: &mut TopologyBuilder, source: &str) -> Self {
        let sink = Self::default();
        sink.add(builder, "sink").shuffle_grouping(source);
        sink
    }

    pub fn rows(&self) -> Vec<Values> {
        self.0.lock().clone()
    }

    pub fn firsts(&self) -> Vec<Value> {
        self.rows().iter().map(|row| row[0].clone()).collect()
    }

    pub fn sum(&self) -> i64 {
        self.firsts().iter().map(|value| value.as_i64().unwrap()).sum()
    }
}

/// Dropping it stops the topology at once.
pub struct Running {
    handle: TopologyHandle,
    _cluster: LocalCluster,
}

impl Running {
    #[track_caller]
    pub fn start(config: Config, builder: TopologyBuilder) -> Self {
        static LISTEN: Once = Once::new();
        LISTEN.call_once(|| tracing::subscriber::set_global_default(Logger).unwrap());
        let (cluster, name) =
            (LocalCluster::with_threads(2).unwrap(), test_name().replace("::", "-"));
        let handle = cluster.submit(&name, config, builder.create_topology().unwrap()).unwrap();
        Self { handle, _cluster: cluster }
    }

    #[track_caller]
    pub fn outcome(&self) -> squall::Result<Completion> {
        let outcome = self.wait_timeout(DEADLINE);
        outcome.unwrap_or_else(|| panic!("no end: {:?}, {:?}", self.counts(), self.errors()))
    }

    #[track_caller]
    pub fn complete_exactly(&self) -> Completion {
        let completion = self.outcome().unwrap();
        assert_eq!(completion.ending(), Ending::Completed);
        assert!(completion.is_exact(), "{completion}: {}", self.error_text());
        completion
    }

    pub fn error_text(&self) -> String {
        self.errors().iter().map(|error| format!("{error}\n")).collect()
    }

    pub fn log(&self) -> String {
        LOG.lock().iter().filter(|line| line.contains(self.name())).cloned().collect()
    }
}

impl Deref for Running {
    type Target = TopologyHandle;

    fn deref(&self) -> &TopologyHandle {
        &self.handle
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.handle.kill(Duration::ZERO);
    }
}

/// A feed, a shell bolt `"child"` that emits one field, and a sink.
pub struct Chain {
    pub feed: Feed,
    pub sink: Sink,
    running: Running,
}

impl Chain {
    pub fn scripted(config: Config, setup: &str) -> Self {
        Self::new(config, scripted("bolt", setup), &["code"], 1)
    }

    pub fn new(config: Config, child: ShellComponent, fields: &[&str], tasks: usize) -> Self {
        let mut builder = TopologyBuilder::new();
        let feed = builder.set_feed("feed", fields.to_vec());
        builder
            .set_shell_bolt("child", child, tasks)
            .output_fields(["out"])
            .shuffle_grouping("feed");
        let sink = Sink::after(&mut builder, "child");
        Self { feed, sink, running: Running::start(config, builder) }
    }

    #[track_caller]
    pub fn verdict(&self, values: impl IntoValues) -> Result<(), FailReason> {
        let verdict = self.feed.send(values).unwrap().wait_timeout(DEADLINE);
        verdict.unwrap_or_else(|| panic!("no verdict: {}", self.error_text()))
    }

    #[track_caller]
    pub fn run(&self, code: &str) -> Result<(), FailReason> {
        self.verdict((code,))
    }

    /// What the child makes of a Python expression.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.run(&format!("emit({expression})")).unwrap();
        self.sink.firsts().pop().unwrap()
    }

    pub fn send_many(&self, count: usize, value: &str) {
        (0..count).for_each(|_| drop(self.feed.send((value,)).unwrap()));
    }

    #[track_caller]
    pub fn close(&self) -> Completion {
        self.feed.close();
        self.complete_exactly()
    }
}

impl Deref for Chain {
    type Target = Running;

    fn deref(&self) -> &Running {
        &self.running
    }
}

static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Logger;

impl tracing::Subscriber for Logger {
    fn event(&self, event: &Event) {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |_: &tracing::field::Field, value: &dyn fmt::Debug| {
            write!(line, " {value:?}").unwrap()
        });
        LOG.lock().push(line + "\n");
    }

    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
