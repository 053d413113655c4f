//! The command as one stage of a shell pipeline.

use std::io::{self, PipeWriter, Write};
use std::process::Command;
use std::sync::mpsc;
use std::{fs, thread};

use crate::command::{PATIENCE, finish, wordcount};

fn closed_pipe() -> PipeWriter {
    io::pipe().unwrap().1
}

#[test]
fn a_closed_standard_output_is_quiet() {
    let outcome = finish(wordcount(&[]).stdout(closed_pipe()).spawn().unwrap());
    assert_eq!(outcome.code, Some(0));
    assert!(outcome.stderr.starts_with("words: "), "{}", outcome.stderr);
}

#[test]
fn a_closed_standard_error_changes_nothing_else() {
    let counted = finish(wordcount(&["--top", "1"]).stderr(closed_pipe()).spawn().unwrap());
    assert_eq!(counted.table(), "7\tthe\n");
    let refused = finish(wordcount(&["."]).stderr(closed_pipe()).spawn().unwrap());
    assert_eq!(refused.code, Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    finish(wordcount(&[]).stdout(full).spawn().unwrap()).assert_refused(&["cannot write"]);
}

#[test]
fn a_named_pipe_is_read_like_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let child = wordcount(&[path.to_str().unwrap()]).spawn().unwrap();
    thread::spawn(move || fs::write(path, "sea air sea"));
    assert_eq!(finish(child).table(), "2\tsea\n1\tair\n");
}

#[test]
fn a_signal_drains_and_prints_while_standard_input_is_open_and_silent() {
    for (signal, arguments) in
        [("-INT", &["-"][..]), ("-INT", &["-", "--no-ack"]), ("-TERM", &["-"])]
    {
        let mut child = wordcount(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // The blank lines are more than the pipe and the read-ahead hold. So once they are
        // written, the words before them have been emitted.
        let text = "sea air sea\n".repeat(1000) + &format!("{:99}\n", "").repeat(40_000);
        let (sender, written) = mpsc::channel();
        thread::spawn(move || sender.send(stdin.write_all(text.as_bytes()).map(|()| stdin)));
        let still_open = written.recv_timeout(PATIENCE);

        let sent =
            Command::new("sh").arg("-c").arg(format!("kill {signal} {}", child.id())).status();
        let outcome = finish(child);
        assert!(sent.unwrap().success() && matches!(still_open, Ok(Ok(_))));
        assert_eq!((outcome.code, &*outcome.stdout), (Some(130), "2000\tsea\n1000\tair\n"));
        assert!(
            outcome.stderr.contains("interrupted: counted as far as line"),
            "{}",
            outcome.stderr
        );
    }
}
