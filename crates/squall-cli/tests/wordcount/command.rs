//! Running the binary, within a deadline.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub const PATIENCE: Duration = Duration::from_secs(120);
pub const MAX_LINE_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    /// The signal that ended it, if one did.
    #[cfg(unix)]
    pub signal: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The output of a run that must have succeeded.
    #[track_caller]
    pub fn table(&self) -> &str {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        &self.stdout
    }

    #[track_caller]
    pub fn assert_refused(&self, mentions: &[&str]) {
        assert_eq!((self.code, self.stdout.as_str()), (Some(1), ""), "{}", self.stderr);
        assert_eq!(self.stderr.lines().count(), 1, "{}", self.stderr);
        for mention in mentions {
            assert!(self.stderr.contains(mention), "no {mention:?} in {}", self.stderr);
        }
    }
}

pub fn wordcount(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_squall"));
    command.args(["example", "wordcount"]).args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs in a folder that holds `files`, with `stdin` as standard input.
pub fn run(arguments: &[&str], files: &[(&str, &[u8])], stdin: &[u8]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut child = wordcount(arguments).current_dir(&folder).spawn().unwrap();
    let (mut pipe, stdin) = (child.stdin.take().unwrap(), stdin.to_vec());
    // The write fails if the command refuses its input, which the caller sees in the outcome.
    thread::spawn(move || pipe.write_all(&stdin));
    finish(child)
}

/// Counts every word of a file named `input.txt`.
pub fn count_file(bytes: impl AsRef<[u8]>, options: &[&str]) -> Outcome {
    run(&[&["input.txt", "--all"], options].concat(), &[("input.txt", bytes.as_ref())], b"")
}

pub fn finish(mut child: Child) -> Outcome {
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let deadline = Instant::now() + PATIENCE;
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    let status = child.wait().unwrap();
    Outcome {
        code: status.code(),
        #[cfg(unix)]
        signal: std::os::unix::process::ExitStatusExt::signal(&status),
        stdout: stdout.join().unwrap(),
        stderr: stderr.join().unwrap(),
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    thread::spawn(|| pipe.map(|pipe| std::io::read_to_string(pipe).unwrap()).unwrap_or_default())
}

/// The table that `text` should give, by a plain count.
pub fn plain_count(text: &str) -> String {
    let mut counts = BTreeMap::<&str, u64>::new();
    text.split_whitespace().for_each(|word| *counts.entry(word).or_default() += 1);
    let mut rows: Vec<_> = counts.into_iter().collect();
    rows.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    rows.iter().map(|(word, count)| format!("{count}\t{word}\n")).collect()
}

/// Lines of uneven length, some blank, with short, long and multi-byte words.
pub fn prose(lines: usize) -> String {
    const STEMS: [&str; 6] =
        ["sea", "Sea,", "naïve", "海", "🌊", "a-word-of-more-than-fifteen-bytes"];
    let word = |n: usize| format!("{}{}", STEMS[n % STEMS.len()], n * n % 97);
    let line = |n: usize| (0..n % 13).map(|at| word(n + 7 * at)).collect::<Vec<_>>().join(" ");
    (0..lines).map(|n| line(n) + "\n").collect()
}

pub fn utf16le(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn utf16be(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}
