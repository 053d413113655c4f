//! What is sent for a record.

use serde_json::json;
use squall::Value;
use squall_connectors::HttpSink;

use super::server::{Seen, Server, status};
use super::{Sending, wait_until};
use crate::fixtures::{assert_mentions, refusal, settings};

const AWKWARD: &str = "a\", \"admin\": true, \"b\\\n/../?&=#<é> {{ x }}";

fn request_for(x: impl Into<Value>, rest: &str, sink: impl Fn(HttpSink) -> HttpSink) -> Seen {
    let server = Server::start(|_, _| status(204));
    let sink = sink(settings(json!(server.url(rest))));
    assert_eq!(Sending::start(sink, [x]).dead_letters(), [""; 0]);
    let [seen] = server.seen().try_into().unwrap();
    seen
}

#[test]
fn the_record_is_posted_as_json() {
    let seen = request_for(vec![1], "/hook", |sink| sink);
    assert_eq!((&*seen.line, &*seen.body), ("POST /hook", r#"{"x":[1]}"#));
    assert_eq!(seen.headers["content-type"], "application/json");
}

#[test]
fn values_stay_text_in_json() {
    let body =
        r#"{"text": "say \"{{ x }}\"", "whole": {{ x }}, "inner": {"n": {{ {'k': {'l': 1}} }}}}"#;
    let seen = request_for(AWKWARD, "/", |sink| sink.body(body));
    let expected = json!({"text": format!("say \"{AWKWARD}\""), "whole": AWKWARD, "inner": {"n": {"k": {"l": 1}}}});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&seen.body).unwrap(), expected);
}

#[test]
fn values_stay_text_in_urls_forms_and_xml() {
    let (x, escaped) = ("a/b?c&d=#é +", "a%2Fb%3Fc%26d%3D%23%C3%A9%20%2B");
    let seen = request_for(x, "/{{ x }}?q={{ x }}", |sink| sink.method("get"));
    assert_eq!((seen.line, &*seen.body), (format!("GET /{escaped}?q={escaped}"), ""));

    let form = |sink: HttpSink| sink.header("Content-Type", "application/x-www-form-urlencoded");
    assert_eq!(request_for(x, "/", form).body, format!("x={escaped}"));
    assert_eq!(
        request_for(x, "/", |sink| form(sink).body("y={{ x }}")).body,
        format!("y={escaped}")
    );

    let xml = |sink: HttpSink| sink.header("content-type", "text/xml").body("<a>{{ x }}</a>");
    assert_eq!(request_for("</a>&", "/", xml).body, "<a>&#60;/a&#62;&#38;</a>");
}

#[test]
fn a_value_that_would_change_the_request_is_a_dead_letter() {
    let server = Server::start(|_, _| status(200));
    let sink =
        HttpSink::new(server.url("/users/{{ x }}/log")).header("X-User", "{{ x }}").concurrency(1);
    let letters = Sending::start(sink, ["a\r\nX-Admin: 1", "..", "plain"]).dead_letters();
    assert_mentions(&letters[0], "header x-user: it has a line break");
    assert_mentions(&letters[1], "url: a part of the path");
    let [seen] = server.seen().try_into().unwrap();
    assert_eq!(seen.headers["x-user"], "plain");
}

#[test]
fn mistakes_are_refused_without_showing_the_settings() {
    let sink = || HttpSink::new("http://127.0.0.1/s3cret");
    let cases = [
        (HttpSink::new("127.0.0.1/s3cret"), "url: it must begin with http"),
        (HttpSink::new("http://127.0.0.1:99999/s3cret"), "url: it is not a URL"),
        (HttpSink::new("http://127.0.0.{{ x }}/s3cret"), "may not choose the server"),
        (HttpSink::new("http:///{{ x }}/s3cret"), "may not choose the server"),
        (HttpSink::new("http://127.0.0.1/s3cret/{{ x"), "no }}"),
        (sink().method("PSOT"), r#"did you mean "POST"?"#),
        (sink().header("Bearer s3cret", ""), "headers: a name"),
        (sink().header("Key", "s3cret\nmore"), "headers.Key: it has a line break"),
        (sink().header("Content-Length", "1"), "cannot be set"),
        (sink().body(r#"{"s3cret": {{ y }}}"#), r#"body: the input has no field "y""#),
        (sink().body("s3cret {{ x }}"), "it is not JSON"),
        (sink().body(r#""\{{ x }}""#), "backslash"),
        (sink().body(r#""\u00{{ x }}""#), "it is not JSON"),
        (sink().body(r#""{% if x %}""#), "no {% statements %}"),
        (sink().concurrency(0), "concurrency"),
    ];
    for (sink, expected) in cases {
        let shown = format!("{sink:?} {}", refusal(sink.clone(), ["x"]));
        assert_mentions(&shown, expected);
        assert!(!shown.contains("s3cret"), "{shown}");
    }
}

#[test]
fn https_needs_a_certificate_that_is_trusted() {
    let ((server, own), (_, other)) =
        (Server::start_tls(|_, _| status(200)), Server::start_tls(|_, _| status(200)));
    let folder = tempfile::tempdir().unwrap();
    let trusting = |name: &str, pem: &str| {
        std::fs::write(folder.path().join(name), pem).unwrap();
        let sink = HttpSink::new(format!("https://{}/", server.address));
        Sending::start(sink.ca_file(folder.path().join(name)), [name])
    };
    let distrustful = trusting("other", &other);
    wait_until(|| distrustful.errors().contains("certificate"));
    distrustful.topology.kill(std::time::Duration::ZERO).unwrap();
    assert_mentions(trusting("empty", "").wait().unwrap_err().to_string(), "no PEM certificate");
    assert_eq!(trusting("own", &own).wait().unwrap().acked, 1);
    let [seen] = server.seen().try_into().unwrap();
    assert_eq!(seen.body, r#"{"x":"own"}"#);
}
