//! Kafka to Kafka under checkpoints, as a `read_committed` consumer sees it.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{env, fs};

use squall::{Bolt, Component, Config, Failure, Input, OutputCollector};
use squall_connectors::{KafkaSink, KafkaSource};

use crate::broker::{Topic, address};
use crate::runs::{LONG, Run, Seen, copy, eventually, range};

/// Holds the copy's settings, and makes the kill test play its own victim.
const VICTIM: &str = "SQUALL_TEST_KAFKA_VICTIM";
const KILL_TEST: &str =
    "exactly_once::kills_before_during_and_after_a_transaction_leave_exact_output";

fn checkpoints(directory: &Path, interval_ms: u64) -> Config {
    let config = Config::new().with_checkpoints(directory);
    config.with_checkpoint_interval(Duration::from_millis(interval_ms))
}

fn copy_to_end(
    from: &Topic,
    sink: KafkaSink,
    tasks: [usize; 2],
    config: Config,
) -> squall::Result<u64> {
    let run = Run::start(copy(from.source().until_end(true), sink, tasks), config);
    run.end().map(|completion| completion.counts().checkpoints)
}

/// Leaves a file when a checkpoint that holds tuples is stored, as the sink begins to write it.
struct Witness {
    file: std::path::PathBuf,
    seen: bool,
    saved: bool,
}

impl Component for Witness {}

impl Bolt for Witness {
    fn execute(&mut self, input: Input<'_>, out: &mut OutputCollector) -> Result<(), Failure> {
        self.seen = true;
        out.ack(input);
        Ok(())
    }

    fn prepare_commit(&mut self, _: u64, _: &mut OutputCollector) -> Result<(), Failure> {
        self.saved = self.seen;
        Ok(())
    }

    fn commit(&mut self, _: u64) -> Result<(), Failure> {
        if self.saved {
            fs::write(&self.file, "")?;
        }
        Ok(())
    }
}

fn play_victim(settings: &str) {
    let [from, to, readers, writers, directory] = settings.splitn(5, ' ').collect::<Vec<_>>()[..]
    else {
        panic!("{settings}");
    };
    let source = KafkaSource::new(&address(), [from]).group(from);
    // The linger keeps each transaction open for long enough to aim at.
    let slow = [("linger.ms", "20"), ("queue.buffering.max.messages", "100")];
    let sink = KafkaSink::new(&address(), to).properties(slow);
    let mut builder = copy(source, sink, [readers, writers].map(|tasks| tasks.parse().unwrap()));
    let file = Path::new(directory).join("stored");
    let witness = move || Witness { file: file.clone(), seen: false, saved: false };
    builder.set_bolt("witness", witness, 1).shuffle_grouping("in");
    Run::start(builder, checkpoints(directory.as_ref(), 700)).wait_timeout(LONG);
}

struct Victim(Child);

impl Drop for Victim {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Moment {
    Stored,
    Writing,
    Written,
}

#[test]
#[ignore = "needs Kafka"]
fn kills_before_during_and_after_a_transaction_leave_exact_output() {
    if let Ok(settings) = env::var(VICTIM) {
        return play_victim(&settings);
    }
    let (from, to, directory) = (Topic::new(3), Topic::new(2), tempfile::tempdir().unwrap());
    let (committed, all) = (to.reader("read_committed"), to.reader("read_uncommitted"));
    let stored = directory.path().join("stored");
    let (mut sent, mut hit) = (0, std::collections::BTreeSet::new());
    let moments = [Moment::Stored, Moment::Writing, Moment::Written, Moment::Writing];
    for (round, moment) in moments.into_iter().cycle().enumerate().take(20) {
        if round >= 6 && hit.len() == 3 {
            break;
        }
        from.send_numbers(sent..sent + 1500);
        sent += 1500;
        let _ = fs::remove_file(&stored);
        let ([readers, writers], path) =
            ([[2, 3], [4, 1], [1, 2]][round % 3], directory.path().display());
        let victim = Command::new(env::current_exe().unwrap())
            .args([KILL_TEST, "--exact", "--ignored"])
            .env(VICTIM, format!("{} {} {readers} {writers} {path}", from.name, to.name))
            .stdout(Stdio::null())
            .spawn();
        let victim = Victim(victim.unwrap());
        // By now, what the last victim left is written.
        eventually("a checkpoint is stored", || stored.exists());
        let end = to.end(&all);
        match moment {
            Moment::Stored => {}
            Moment::Writing => eventually("records are written", || to.end(&all) > end + 50),
            Moment::Written => {
                let count = || to.read().len() as i64;
                eventually("a transaction ends", || to.end(&committed) > end || count() == sent);
            }
        }
        drop(victim);

        let is_open = to.end(&committed) < to.end(&all);
        let numbers = to.numbers();
        assert!(numbers.is_sorted_by(|a, b| a < b), "a repeat after round {round}");
        let is_new = numbers.last() >= Some(&(sent - 1500));
        hit.insert(match (is_open, is_new) {
            (true, _) => Moment::Writing,
            (false, true) => Moment::Written,
            (false, false) => Moment::Stored,
        });
    }
    assert_eq!(hit.len(), 3, "the kills hit only {hit:?}");
    copy_to_end(&from, to.sink(), [2, 2], checkpoints(directory.path(), 700)).unwrap();
    assert_eq!(to.numbers(), range(0..sent));
    assert!(to.read_as("read_uncommitted").len() as i64 > sent, "no transaction was aborted");
    assert_eq!(from.committed(), sent);
}

#[test]
#[ignore = "needs Kafka"]
fn a_rerun_repeats_nothing_and_a_fresh_start_is_not_mistaken_for_one() {
    let (from, to, directory) = (Topic::new(2), Topic::new(1), tempfile::tempdir().unwrap());
    let config = || checkpoints(directory.path(), 60_000);
    from.send_numbers(0..100);
    copy_to_end(&from, to.sink(), [1, 2], config()).unwrap();
    // State, and not the group, says where to go on.
    let source = from.source().group("new").until_end(true);
    Run::start(copy(source, to.sink(), [2, 1]), config()).end().unwrap();
    assert_eq!(to.numbers(), range(0..100));

    fs::remove_dir_all(directory.path().join("test")).unwrap();
    from.send_numbers(100..200);
    copy_to_end(&from, to.sink(), [1, 2], config()).unwrap();
    assert_eq!(to.numbers(), range(0..200));
}

#[test]
#[ignore = "needs Kafka"]
fn nothing_is_written_or_committed_before_a_checkpoint_so_a_rollback_repeats_nothing() {
    let (from, to, directory) = (Topic::new(2), Topic::new(1), tempfile::tempdir().unwrap());
    from.send_numbers(0..1000);
    let mut builder = copy(from.source(), to.sink(), [2, 2]);
    let failed = Arc::new(AtomicBool::new(false));
    let fail_once = move |tuple: &squall::Tuple, _: &mut squall::BasicOutputCollector| {
        let fails = tuple.get::<&str>("value")? == "900" && !failed.swap(true, SeqCst);
        if fails { Err("once".into()) } else { Ok(()) }
    };
    builder.set_fn_bolt("fail", fail_once, 1).shuffle_grouping("in");
    let seen = Seen::on(&mut builder, "in");
    let run = Run::start(builder, checkpoints(directory.path(), 600_000));
    eventually("it has rolled back", || run.has_error("fail", "once"));
    from.send_numbers(1000..1002);
    eventually("all is read again", || seen.numbers().ends_with(&[1000, 1001]));
    std::thread::sleep(Duration::from_millis(1200));
    assert_eq!((from.committed(), to.read_as("read_uncommitted").len()), (0, 0));
    run.stop();
    assert_eq!((from.committed(), to.numbers()), (1002, range(0..1002)));
}

#[test]
#[ignore = "needs Kafka"]
fn a_second_run_takes_over_from_one_that_is_still_writing() {
    let (from, to, directory) = (Topic::new(2), Topic::new(2), tempfile::tempdir().unwrap());
    let start = |tasks| {
        Run::start(copy(from.source(), to.sink(), tasks), checkpoints(directory.path(), 10))
    };
    let (reader, mut sent) = (to.reader("read_committed"), 0);
    let mut send_until = |what, holds: &dyn Fn() -> bool| {
        eventually(what, || {
            from.send_numbers(sent..sent + 10);
            sent += 10;
            holds()
        });
    };
    let first = start([1, 2]);
    send_until("the first run writes", &|| to.end(&reader) > 0);
    let second = start([2, 1]);
    send_until("the first run ends", &|| first.wait_timeout(Duration::ZERO).is_some());
    eventually("all is checkpointed", || from.committed() == sent);
    second.stop();
    assert_eq!(to.numbers(), range(0..sent));
}

#[test]
#[ignore = "needs Kafka"]
fn output_larger_than_the_buffer_brings_checkpoints_early() {
    let (from, to, directory) = (Topic::new(1), Topic::new(1), tempfile::tempdir().unwrap());
    let texts = Vec::from_iter((0..1200).map(|number| format!("{number:10000}")));
    from.send(texts.iter().map(|text| from.record().payload(text.as_bytes())));
    let config = checkpoints(directory.path(), 600_000).with_queue_bytes(64 << 10);
    let taken = copy_to_end(&from, to.sink().buffer_bytes(8 << 20), [1, 1], config).unwrap();
    assert!(taken > 2, "{taken} checkpoints");
    assert_eq!(to.numbers(), range(0..1200));
}

#[test]
#[ignore = "needs Kafka"]
fn a_checkpoint_that_the_broker_rejects_ends_the_run_and_is_written_once_that_is_mended() {
    let (from, to, directory) = (Topic::new(1), Topic::new(1), tempfile::tempdir().unwrap());
    let config = || checkpoints(directory.path(), 50);
    let run = Run::start(copy(from.source(), to.sink(), [1, 1]), config());
    from.send_numbers(0..1);
    eventually("the sink has started", || to.read().len() == 1);
    to.set("max.message.bytes", "2000");
    from.send([from.record().payload(format!("{:3000}", 1).as_bytes())]);
    let error = run.end().unwrap_err().to_string();
    assert!(error.contains("too large") && error.contains("keeps the records"), "{error}");
    to.set("max.message.bytes", "9000");
    copy_to_end(&from, to.sink(), [1, 1], config()).unwrap();
    assert_eq!(to.numbers(), [0, 1]);
}

#[test]
#[ignore = "needs Kafka"]
fn without_transactions_records_go_out_before_the_checkpoint() {
    let (from, to, directory) = (Topic::new(1), Topic::new(1), tempfile::tempdir().unwrap());
    from.send_numbers(0..100);
    let builder = copy(from.source(), to.sink().transactions(false), [1, 1]);
    let run = Run::start(builder, checkpoints(directory.path(), 600_000));
    eventually("all is written", || to.numbers() == range(0..100));
    run.stop();
    assert_eq!(from.committed(), 100);
}
