//! The example `ssh-alerts`, run as its README says, against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

/// Answers one request, and gives its body.
fn answer(stream: TcpStream, status: &str) -> Value {
    stream.set_nonblocking(false).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut reader = BufReader::new(&stream);
    let head = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let head: Vec<_> = head.collect();
    assert_eq!(head[0], "POST /alerts HTTP/1.1");
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    write!(&stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").unwrap();
    serde_json::from_slice(&body).unwrap()
}

#[test]
fn each_offending_address_gets_one_alert_though_the_server_fails_at_first() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let mut squall = Command::new(env!("CARGO_BIN_EXE_squall"))
        .args(["run", "examples/ssh-alerts/topology.yaml"])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
        .env("WEBHOOK_URL", format!("http://{}/alerts", server.local_addr().unwrap()))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();

    let (started, mut has_failed, mut alerts) = (Instant::now(), false, Vec::new());
    while squall.try_wait().unwrap().is_none() {
        match server.accept() {
            Ok((stream, _)) if has_failed => alerts.push(answer(stream, "200 OK")),
            Ok((stream, _)) => {
                answer(stream, "503 Service Unavailable");
                has_failed = true;
            }
            Err(_) if started.elapsed() > PATIENCE => squall.kill().unwrap(),
            Err(_) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
    let output = squall.wait_with_output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && log.contains("answered 503"), "{log}");
    assert!(!log.contains("dead letter"), "{log}");

    alerts.sort_by_key(|alert| alert["address"].to_string());
    let expected = [
        ("198.51.100.23", 5, "Dec 31 23:57:20"),
        ("198.51.100.99", 5, "Dec 31 23:57:40"),
        ("2001:db8::bad", 5, "Dec 31 23:59:48"),
        ("203.0.113.7", 6, "Dec 31 23:55:10"),
    ];
    let expected = expected.map(|(address, failures, since)| {
        let text = format!("{address} failed to log in {failures} times within a minute");
        json!({"text": text, "address": address, "failures": failures, "since": since})
    });
    assert_eq!(alerts, expected);
}
