//! The ignored tests need the server that `cargo xtask integration` starts. The others bring a
//! mock, for what a sound server never does.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpListener;
use std::thread;

use super::{S3, Store};

fn open(address: &str, endpoint: &str, overrides: &[(&str, &str)]) -> Result<S3, String> {
    let defaults = [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_ACCESS_KEY_ID", "squall-test"),
        ("AWS_SECRET_ACCESS_KEY", "squall-test-secret"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    let variables = defaults.iter().chain(overrides).map(|(k, v)| (k.to_string(), v.to_string()));
    S3::new(address, "folder", variables.collect())
}

fn real_server() -> String {
    std::env::var("SQUALL_TEST_S3").expect("no S3 server; run `cargo xtask integration`")
}

fn fresh_address() -> String {
    format!("squall/{:x}", crate::random::entropy())
}

/// A listener that accepts nothing, and its URL.
fn silent_server() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// A server that gives these answers in turn, and then hangs up on everyone.
fn mock(statuses: &'static [u16]) -> String {
    let (listener, url) = silent_server();
    thread::spawn(move || {
        for (status, stream) in statuses.iter().zip(listener.incoming()) {
            let mut request = BufReader::new(stream.unwrap());
            let head = request.by_ref().lines().map(Result::unwrap);
            let head: Vec<_> = head.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            request.read_exact(&mut vec![0; length.map_or(0, |n| n.parse().unwrap())]).unwrap();
            let headers = "ETag: \"1\"\r\nContent-Length: 0\r\nConnection: close";
            write!(request.get_mut(), "HTTP/1.1 {status} Status\r\n{headers}\r\n\r\n").unwrap();
        }
        listener.incoming().for_each(drop);
    });
    url
}

#[test]
fn opening_checks_the_settings_and_connects_to_nothing() {
    let (listener, url) = silent_server();
    for address in ["bucket", "bucket/"] {
        assert_eq!(open(address, &url, &[]).unwrap().describe("x"), "s3://bucket/folder/x");
    }
    let refusal = |address, overrides: &[_]| open(address, &url, overrides).err().unwrap();
    assert!(refusal("", &[]).contains("not a bucket's name"));
    assert!(refusal("key:secret@bucket", &[]).contains("not a bucket's name"));
    assert!(refusal("bucket/a//b", &[]).contains("no valid prefix"));
    assert!(refusal("bucket", &[("AWS_ENDPOINT_URL", "127.0.0.1:1")]).contains("URL"));
    assert!(refusal("bucket", &[("AWS_ACCESS_KEY_ID", "key\n")]).contains("line end"));
    let keyless = vec![("AWS_EC2_METADATA_DISABLED".to_owned(), "true".to_owned())];
    assert!(S3::new("bucket", "", keyless).err().unwrap().contains("needs credentials"));
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_server_that_ignores_the_condition_is_refused() {
    let error = open("bucket", &mock(&[200; 3]), &[]).unwrap().create("a", b"1").unwrap_err();
    assert!(error.to_string().contains("ignores If-None-Match"), "{error}");
}

#[test]
fn the_server_is_probed_once_and_only_a_refused_condition_means_that_an_object_exists() {
    let store = open("bucket", &mock(&[200, 412, 200, 412, 409]), &[]).unwrap();
    store.create("a", b"1").unwrap();
    assert_eq!(store.create("a", b"1").unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(store.create("b", b"1").unwrap_err().kind(), ErrorKind::Other);
}

#[test]
fn a_server_that_hangs_up_or_never_answers_is_given_up_on() {
    let (_listener, silent) = silent_server();
    for url in [mock(&[]), silent] {
        let error = open("bucket", &url, &[("AWS_TIMEOUT", "100ms")]).unwrap().list().unwrap_err();
        assert!(error.to_string().contains(&format!("{url} cannot be reached")), "{error}");
    }
}

#[test]
fn a_store_is_used_and_dropped_inside_a_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let url = mock(&[412, 200]);
    runtime.block_on(async { open("bucket", &url, &[]).unwrap().create("a", b"1").unwrap() });
}

#[test]
#[ignore = "needs `cargo xtask integration`"]
fn it_keeps_the_contract_of_a_store() {
    let address = fresh_address();
    let store = open(&format!("{address}/a b+é"), &real_server(), &[]).unwrap();
    assert_eq!(store.list().unwrap(), [""; 0]);
    assert_eq!(store.read("a").unwrap_err().kind(), ErrorKind::NotFound);

    let large: Vec<u8> = (0..9_000_000_u32).map(|n| (n % 251) as u8).collect();
    store.create("a", &large).unwrap();
    store.create("b", b"").unwrap();
    assert_eq!(store.create("a", b"other").unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert!(store.read("a").unwrap() == large);
    assert_eq!(store.read("b").unwrap(), b"");

    let nested = open(&format!("{address}/a b+é/folder"), &real_server(), &[]).unwrap();
    nested.create("c", b"1").unwrap();
    assert_eq!(store.list().unwrap(), ["a", "b"]);
    store.delete("a").unwrap();
    assert_eq!(store.list().unwrap(), ["b"]);
    store.create("a", b"again").unwrap();
}

#[test]
#[ignore = "needs `cargo xtask integration`"]
fn one_of_many_racing_creates_wins() {
    let store = &open(&fresh_address(), &real_server(), &[]).unwrap();
    // Few rounds, since the server makes each loser wait a second for a lock.
    for name in (0..3).map(|round| round.to_string()) {
        let name = &name;
        let winners: Vec<u8> = thread::scope(|scope| {
            let race = |n| scope.spawn(move || store.create(name, &[n]).ok().map(|()| n));
            let racers: Vec<_> = (0..4).map(race).collect();
            racers.into_iter().filter_map(|racer| racer.join().unwrap()).collect()
        });
        assert_eq!(winners, store.read(name).unwrap());
    }
}

#[test]
#[ignore = "needs `cargo xtask integration`"]
fn a_wrong_bucket_or_key_is_named_and_never_taken_for_an_empty_folder() {
    for (bucket, overrides, reason) in [
        ("missing", &[][..], "no such bucket"),
        ("squall", &[("AWS_ACCESS_KEY_ID", "wrong")], "does not know AWS_ACCESS_KEY_ID"),
        ("squall", &[("AWS_SECRET_ACCESS_KEY", "wrong")], "rejects AWS_SECRET_ACCESS_KEY"),
    ] {
        let store = open(bucket, &real_server(), overrides).unwrap();
        for error in [store.list().unwrap_err(), store.read("a").unwrap_err()] {
            assert!(error.to_string().contains(reason), "{error}");
            assert_eq!(error.kind(), ErrorKind::Other);
        }
    }
}
