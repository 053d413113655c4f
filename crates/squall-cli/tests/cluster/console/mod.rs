//! The console's routes, on a cluster and in a local run.

mod guards;
mod local;
mod metrics;
mod prometheus;
mod standby;
mod streams;

use std::io::{Read, Write};
use std::net::TcpStream;

use serde::de::DeserializeOwned;
use squall::internal::Transport;
use squall_console::answers::Metrics;
use squall_console::{Window, paths};

use crate::fixture::{Folder, PATIENCE, Process, until};

/// Parses the lines that are added to `in.txt`. Those that are not JSON become dead letters.
const FOLLOW: &str = "name: follow
spouts: [{id: in, files: {path: $HERE/in.txt, format: json_lines, fields: [n], follow: true}}]
bolts: [{id: out, from: in, stdout: json_lines, parallelism: 2, grouping: shuffle}]";

fn write_follow(folder: &Folder) {
    folder.write("follow.yaml", FOLLOW);
    folder.write("in.txt", &"{\"n\":1}\n".repeat(100));
}

/// `squall`, with a console on a free port, and that console's URL.
fn start_local(folder: &Folder, arguments: &[impl AsRef<std::ffi::OsStr>]) -> (Process, String) {
    let mut process = Process::start(&mut folder.squall(arguments));
    let url = process.until("The console is at ");
    (process, url)
}

/// The status and the rest of the answer to a request such as `GET /`. The Host is the URL's
/// unless `headers` has one.
pub fn call(url: &str, request: &str, headers: &[&str]) -> (u16, String) {
    let address = url.trim_start_matches("http://");
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut head = format!("{request} HTTP/1.0\r\n");
    head.extend(headers.iter().map(|header| format!("{header}\r\n")));
    head.extend((!head.contains("\nHost:")).then(|| format!("Host: {address}\r\n")));
    stream.write_all(format!("{head}\r\n").as_bytes()).unwrap();
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).unwrap();
    let answer = String::from_utf8_lossy(&answer);
    (answer[9..12].parse().unwrap(), answer[12..].to_owned())
}

/// Waits until `holds` of the answer at `path`.
#[track_caller]
fn until_answer<T>(url: &str, path: &str, holds: impl Fn(&T) -> bool) -> T
where
    T: DeserializeOwned + std::fmt::Debug,
{
    let transport = Transport::new(&[url], None, None).unwrap();
    until(|| match transport.get(path) {
        Ok(answer) if holds(&answer) => Ok(answer),
        other => {
            std::thread::sleep(std::time::Duration::from_millis(200));
            Err(format!("{other:#?}"))
        }
    })
}

#[track_caller]
fn until_totals(url: &str, name: &str, holds: impl Fn(&Metrics) -> bool) -> Metrics {
    until_answer(url, &paths::metrics(name, Window::All), holds)
}
