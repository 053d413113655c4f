//! What follows from each kind of answer, or from none.

use std::time::Duration;

use squall_connectors::HttpSink;

use super::server::{Answer, Server, status};
use super::{PATIENCE, Sending, wait_until};
use crate::fixtures::assert_mentions;

fn in_turn(server: &Server, rest: &str) -> HttpSink {
    HttpSink::new(server.url(rest)).body("{{ x }}").concurrency(1)
}

fn bodies(server: &Server) -> Vec<String> {
    server.seen().into_iter().map(|seen| seen.body).collect()
}

#[test]
fn an_outage_is_shown_and_waited_out() {
    let mut server = Server::down();
    let sending = Sending::start(in_turn(&server, "/s3cret"), 1..=3);
    wait_until(|| sending.errors().contains("cannot reach http://127.0.0.1"));
    assert_eq!(sending.topology.counts().acked, 0);
    server.listen(|_, _| status(200), None);
    assert_eq!(
        (sending.dead_letters().len(), bodies(&server)),
        (0, ["1", "2", "3"].map(String::from).into())
    );
    assert!(!sending.errors().contains("s3cret"), "{}", sending.errors());
}

#[test]
fn server_errors_and_silence_are_retried_in_order() {
    let server = Server::start(|before, _| match before {
        0 => status(503),
        1 => Answer { delay: PATIENCE, ..status(200) },
        _ => status(200),
    });
    let sending = Sending::start(in_turn(&server, "/").timeout(Duration::from_secs(2)), 1..=2);
    assert_eq!(sending.dead_letters(), [""; 0]);
    assert_eq!(bodies(&server)[..3], ["1"; 3]);
    assert_eq!(bodies(&server).last().unwrap(), "2");
    assert_mentions(sending.errors(), "answered 503 Service Unavailable");
    assert_mentions(sending.errors(), "did not answer within 2s");
}

#[test]
fn retry_after_is_obeyed() {
    let server = Server::start(|before, _| match before {
        0 => Answer { header: Some(("Retry-After", "2")), ..status(429) },
        _ => status(200),
    });
    assert_eq!(Sending::start(in_turn(&server, "/"), [1]).dead_letters(), [""; 0]);
    let [first, second] = server.seen().try_into().unwrap();
    assert!(second.at - first.at >= Duration::from_secs(2));
}

#[test]
fn a_limit_on_retries_lets_the_other_records_by() {
    let server = Server::start(|_, seen| status(if seen.body == "1" { 500 } else { 200 }));
    let letters = Sending::start(in_turn(&server, "/").retries(2), 1..=2).dead_letters();
    assert_eq!(bodies(&server), ["1", "1", "1", "2"]);
    assert_mentions(&letters[0], "500 Internal Server Error; gave up at attempt 3");
}

#[test]
fn a_refusal_is_a_dead_letter_with_the_start_of_the_answer_and_no_secret() {
    let server = Server::start(|_, seen| Answer {
        body: format!(
            "no: {} {:?} {:?} {}",
            seen.line,
            seen.headers["key"],
            seen.headers["authorization"],
            "z".repeat(1 << 20)
        ),
        ..status(422)
    });
    let url = format!("http://user:pa55word@{}/T0KEN?sig=51gned", server.address);
    let letters = Sending::start(HttpSink::new(url).header("Key", "k3y-k3y"), [1]).dead_letters();
    assert_mentions(
        &letters[0],
        r#"422 Unprocessable Entity: "no: POST /***?sig=*** \"***\" \"Basic ***\" zzz"#,
    );
    assert!(letters[0].len() < 600 && !letters[0].contains("pa55word"), "{letters:?}");
    assert_eq!(server.seen()[0].headers["authorization"], "Basic dXNlcjpwYTU1d29yZA==");
}

#[test]
fn wrong_credentials_or_a_wrong_url_end_the_run_with_nothing_acked() {
    let server = Server::start(|_, seen| Answer {
        header: Some(("Location", "/moved")),
        ..status(seen.body.parse().unwrap())
    });
    for (code, advice) in
        [(401, "credentials"), (403, "credentials"), (404, "the URL"), (302, "redirects")]
    {
        let sending = Sending::start(in_turn(&server, "/"), [code]);
        assert_mentions(sending.wait().unwrap_err().to_string(), advice);
        assert_eq!(sending.topology.counts().acked, 0);
    }
    assert!(server.seen().iter().all(|seen| seen.line == "POST /"));
}

#[test]
fn once_it_has_worked_401_and_404_are_waited_out_and_403_is_the_records_fault() {
    let server = Server::start(|before, _| status([200, 401, 404, 200, 403][before]));
    let letters = Sending::start(in_turn(&server, "/"), 1..=3).dead_letters();
    assert_eq!(bodies(&server), ["1", "2", "2", "2", "3"]);
    assert_mentions(letters.concat(), "403");
}

#[test]
fn a_404_for_a_records_own_url_is_a_dead_letter() {
    let server = Server::start(|_, _| status(404));
    assert_eq!(Sending::start(in_turn(&server, "/{{ x }}"), 1..=2).dead_letters().len(), 2);
}

#[test]
fn no_more_requests_are_in_flight_than_allowed() {
    let server = Server::start(|_, _| Answer { delay: PATIENCE, ..status(200) });
    let sending = Sending::start(in_turn(&server, "/").concurrency(3).timeout(PATIENCE), 1..=20);
    wait_until(|| server.seen().len() >= 3);
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!((server.seen().len(), sending.topology.counts().acked), (3, 0));
    sending.topology.kill(Duration::ZERO).unwrap();
}
