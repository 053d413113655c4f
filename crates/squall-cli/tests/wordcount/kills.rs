//! Real processes, stopped in the middle of a count and started again.

use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::checkpoints::{Folder, resumed_after};
use crate::command::{Outcome, PATIENCE, finish, plain_count, prose, utf16le, wordcount};

const KILLS: usize = 50;
/// How many different lines the runs must resume from, and how many kills may be spent on that.
const POSITIONS: usize = 10;
const MOST_KILLS: usize = 500;
const SEED: u64 = 0x5eed_1851;
const LINES: usize = 4000;

/// Two files in different encodings, each of several blocks, named `repeats` times over.
struct Job {
    folder: Folder,
    repeats: usize,
}

impl Job {
    fn new(repeats: usize) -> Self {
        let text = prose(LINES);
        let wide = utf16le(&format!("\u{feff}{}", text.replace('\n', "\r\n")));
        Self { folder: Folder::with(&[("a", text.as_bytes()), ("b", &wide)]), repeats }
    }

    fn files(&self) -> Vec<&'static str> {
        ["a", "b"].repeat(self.repeats)
    }

    fn start(&self, tasks: u64) -> Child {
        let tasks = tasks.to_string();
        let options = vec!["--parallelism", &tasks, "--checkpoint-interval", "5ms"];
        self.folder.start(&[self.files(), options].concat())
    }

    /// Returns once `child` has written `record`, or has ended.
    fn wait_for_record(&self, record: u64, child: &mut Child) {
        let deadline = Instant::now() + PATIENCE;
        while self.folder.newest_record() < record && child.try_wait().unwrap().is_none() {
            if Instant::now() > deadline {
                child.kill().unwrap();
                panic!("record {record} was never written");
            }
            sleep(Duration::from_millis(1));
        }
    }

    fn expected(&self) -> String {
        let row = |row: &str| {
            let (count, word) = row.split_once('\t').unwrap();
            format!("{}\t{word}\n", count.parse::<usize>().unwrap() * 2 * self.repeats)
        };
        plain_count(&prose(LINES)).lines().map(row).collect()
    }
}

/// How much input outlasts a test depends on the machine, so `attempt` gets more each time that it
/// finds the count complete too soon.
fn with_enough_input<T>(least_repeats: usize, attempt: impl Fn(&Job) -> Option<T>) -> (Job, T) {
    let mut jobs = (0..5).map(|step| Job::new(least_repeats * 3_usize.pow(step)));
    let found = jobs.find_map(|job| attempt(&job).map(|outcome| (job, outcome)));
    found.expect("even the longest count ended before it could be stopped")
}

/// Xorshift.
fn random_below(state: &mut u64, bound: u64) -> u64 {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    *state % bound
}

/// What each killed process had said, or `None` if the input ran out first.
fn kill_repeatedly(job: &Job) -> Option<Vec<Outcome>> {
    let mut random = SEED;
    let mut kill = || {
        let before = job.folder.newest_record();
        let mut child = job.start(1 + random_below(&mut random, 4));
        // The clock starts at the launch, at the restore, or, half of the time, at the second
        // checkpoint: the first may come before any line.
        let records = [0, 1, 3, 3][random_below(&mut random, 4) as usize];
        job.wait_for_record(before + records, &mut child);
        sleep(Duration::from_micros(random_below(&mut random, 20_000)));
        child.kill().unwrap();
        let outcome = finish(child);
        assert!(matches!(outcome.code, None | Some(0)), "{}", outcome.stderr);
        let has_input = resumed_after(&outcome) != Some((2 * LINES * job.repeats) as u64);
        (outcome.code.is_none() && has_input).then_some(outcome)
    };
    // How far a run gets before its kill depends on the machine, so a slow one gets more runs.
    let mut killed = Vec::new();
    while killed.len() < KILLS || killed.len() < MOST_KILLS && positions(&killed).len() < POSITIONS
    {
        killed.push(kill()?);
    }
    Some(killed)
}

/// The lines that the runs resumed after, in order and without repeats.
fn positions<'a>(runs: impl IntoIterator<Item = &'a Outcome>) -> Vec<u64> {
    let mut resumed: Vec<u64> = runs.into_iter().filter_map(resumed_after).collect();
    resumed.dedup();
    resumed
}

#[test]
fn fifty_kills_at_changing_parallelism_leave_the_counts_exact() {
    let (job, killed) = with_enough_input(30, kill_repeatedly);
    assert!(killed.len() >= KILLS && killed.iter().all(|run| run.signal == Some(9)));
    let last = finish(job.start(3));

    let resumed = positions(killed.iter().chain([&last]));
    assert!(resumed.is_sorted(), "a run went back to an older checkpoint: {resumed:?}");
    assert!(resumed.len() >= POSITIONS, "the runs made too little progress: {resumed:?}");
    println!("{} kills; resumed after {resumed:?} lines", killed.len());

    let mut undisturbed = wordcount(&[job.files(), vec!["--all", "--no-ack"]].concat());
    let undisturbed = finish(undisturbed.current_dir(&job.folder.0).spawn().unwrap());
    assert_eq!(last.table(), undisturbed.table());
    assert_eq!(last.table(), job.expected());
}

#[test]
fn an_interrupted_count_prints_and_the_next_run_resumes_at_that_very_line() {
    let (job, interrupted) = with_enough_input(6, |job| {
        let mut child = job.start(2);
        job.wait_for_record(3, &mut child);
        if child.try_wait().unwrap().is_none() {
            let sent =
                Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status();
            assert!(sent.unwrap().success());
        }
        // A signal that comes after the count has ended gives no exit status.
        Some(finish(child)).filter(|outcome| !matches!(outcome.code, None | Some(0)))
    });
    assert_eq!(interrupted.code, Some(130), "{}", interrupted.stderr);
    assert!(interrupted.stderr.contains("run it again to resume"), "{}", interrupted.stderr);

    let resumed = finish(job.start(3));
    assert_eq!(resumed.table(), job.expected());
    let (lines, text) = (resumed_after(&resumed).unwrap() as usize, prose(LINES));
    let counted: String = text.split_inclusive('\n').cycle().take(lines).collect();
    assert_eq!(interrupted.stdout, plain_count(&counted));
}
