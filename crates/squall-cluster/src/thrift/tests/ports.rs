use squall::internal::Secret;

use crate::thrift::ports::Wish::{Closed, IfFree, Open};
use crate::{Security, ThriftOptions};

const USUAL: ThriftOptions =
    ThriftOptions { usual_ports: true, listen: None, storm_port: None, jstorm_port: None };

fn at(address: &str) -> std::net::SocketAddr {
    address.parse().unwrap()
}

#[test]
fn thrift_opens_unasked_only_on_loopback_with_no_token() {
    let (open, insecure) =
        (Security::default(), Security { insecure: true, ..Security::default() });
    let guarded = Security { token: Some(Secret("token".into())), ..Security::default() };
    let wishes = |api: &str, security| USUAL.wishes(api.parse().unwrap(), security).unwrap();
    let usual = [IfFree(at("127.0.0.1:6627")), IfFree(at("127.0.0.1:8627"))];
    assert_eq!(wishes("127.0.0.1", &open), usual);
    assert_eq!(wishes("127.0.0.1", &guarded), [Closed; 2]);
    assert_eq!(wishes("0.0.0.0", &guarded), [Closed; 2]);
    assert_eq!(wishes("0.0.0.0", &insecure), [Closed; 2]);
    let off = ThriftOptions::default().wishes("127.0.0.1".parse().unwrap(), &open);
    assert_eq!(off.unwrap(), [Closed; 2]);
}

#[test]
fn asking_for_thrift_off_loopback_takes_insecure() {
    let (anywhere, loopback) = ("0.0.0.0".parse().unwrap(), "127.0.0.1".parse().unwrap());
    let guarded = Security { token: Some(Secret("token".into())), ..Security::default() };
    let insecure = Security { insecure: true, ..guarded.clone() };
    let storm = ThriftOptions { storm_port: Some(7), ..USUAL };
    for (options, api) in [
        (storm, anywhere),
        (ThriftOptions { jstorm_port: Some(7), ..USUAL }, anywhere),
        (ThriftOptions { listen: Some(anywhere), ..USUAL }, loopback),
    ] {
        assert!(options.wishes(api, &guarded).unwrap_err().0.contains("--insecure"));
    }
    assert_eq!(storm.wishes(anywhere, &insecure).unwrap(), [Open(at("0.0.0.0:7")), Closed]);
    let tunnel = ThriftOptions { listen: Some(loopback), ..storm }.wishes(anywhere, &guarded);
    assert_eq!(tunnel.unwrap(), [Open(at("127.0.0.1:7")), Open(at("127.0.0.1:8627"))]);
}
