//! Where ZooKeeper is, what opens it, and its errors in an operator's words.

use std::net::{IpAddr, Ipv6Addr};

use squall::internal::Secret;
use zookeeper_client::{Acls, Client, Error};

use super::SESSION_TIMEOUT;
use crate::store::StoreError;

const DEFAULT_PORT: u16 = 2181;
const DEFAULT_ROOT: &str = "/squall";

/// ZooKeeper's servers, and one cluster's place in them.
#[derive(Clone, Debug)]
pub struct Ensemble {
    servers: Vec<(String, u16)>,
    pub(super) root: String,
    credential: Option<Secret>,
}

impl Ensemble {
    /// Reads `HOST[:PORT],...[/ROOT]`. The port is 2181 and the root `/squall` unless given.
    pub fn parse(text: &str) -> Result<Self, String> {
        let refuse = |why: String| format!("{why}; write HOST[:PORT],...[/ROOT]");
        let (servers, root) = text.split_at(text.find('/').unwrap_or(text.len()));
        let servers = servers.split(',').map(|server| {
            parse_server(server.trim())
                .ok_or_else(|| refuse(format!("{server:?} is not a ZooKeeper server")))
        });
        let servers = servers.collect::<Result<_, _>>()?;
        let root = if root.is_empty() { DEFAULT_ROOT } else { root.trim_end_matches('/') };
        let is_name = |name: &str| {
            !["", ".", ".."].contains(&name)
                && name.bytes().all(|b| b.is_ascii_graphic() && b != b',')
        };
        if root.is_empty() || !root[1..].split('/').all(is_name) {
            return Err(refuse(format!("{text:?} does not end in a path such as /squall")));
        }
        Ok(Self { servers, root: root.to_owned(), credential: None })
    }

    /// With `USER:PASSWORD`, of ZooKeeper's scheme `digest`, nobody else can read or write the nodes.
    pub fn with_credential(self, credential: Secret) -> Result<Self, String> {
        match credential.0.split_once(':') {
            Some((user, password))
                if !user.is_empty()
                    && !password.is_empty()
                    && credential.0.bytes().all(|b| b.is_ascii_graphic()) =>
            {
                Ok(Self { credential: Some(credential), ..self })
            }
            _ => Err("expected USER:PASSWORD, in printable ASCII with no spaces".to_owned()),
        }
    }

    /// Whether every server is on this machine's loopback.
    pub fn is_on_loopback(&self) -> bool {
        self.servers.iter().all(|(host, _)| {
            host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        })
    }

    pub(super) fn has_credential(&self) -> bool {
        self.credential.is_some()
    }

    pub(super) fn acls(&self) -> Acls<'static> {
        if self.has_credential() { Acls::creator_all() } else { Acls::anyone_all() }
    }

    /// Tries each server once.
    pub(super) async fn connect(&self) -> Result<Client, Error> {
        let mut connector =
            Client::connector().with_session_timeout(SESSION_TIMEOUT).with_fail_eagerly();
        if let Some(credential) = &self.credential {
            connector = connector.with_auth("digest", credential.0.as_bytes());
        }
        connector.connect(&self.addresses()).await
    }

    pub(super) fn addresses(&self) -> String {
        let show = |(host, port): &(String, u16)| match host.contains(':') {
            true => format!("[{host}]:{port}"),
            false => format!("{host}:{port}"),
        };
        Vec::from_iter(self.servers.iter().map(show)).join(",")
    }

    pub(super) fn failed(&self, error: &Error) -> StoreError {
        let (at, root) = (self.addresses(), &self.root);
        StoreError::Unavailable(match error {
            Error::NoAuth if self.has_credential() => {
                format!("ZooKeeper at {at} keeps {root} for another credential than this one")
            }
            Error::NoAuth => format!(
                "ZooKeeper at {at} needs a credential for {root}; give it with --zookeeper-auth-file"
            ),
            Error::AuthFailed => format!(
                "ZooKeeper at {at} does not take this Nimbus, which knows only the scheme digest"
            ),
            Error::SessionExpired => format!("the session with ZooKeeper at {at} has expired"),
            Error::NoHosts | Error::Timeout | Error::ConnectionLoss | Error::Custom(_) => {
                format!("ZooKeeper at {at} does not answer, or has no majority")
            }
            other => format!("ZooKeeper at {at} failed: {other}"),
        })
    }
}

/// Whether a call failed only because its connection did. The client then goes to another server by
/// itself, and fails calls in other ways once the session must be over.
pub(super) fn is_interruption(error: &Error) -> bool {
    matches!(error, Error::ConnectionLoss | Error::Custom(_))
}

fn parse_server(text: &str) -> Option<(String, u16)> {
    let (host, rest) = match text.strip_prefix('[') {
        Some(rest) => rest.split_once(']').filter(|(ip, _)| ip.parse::<Ipv6Addr>().is_ok())?,
        None => Some(text.split_at(text.find(':').unwrap_or(text.len()))).filter(|(host, _)| {
            !host.is_empty()
                && host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
        })?,
    };
    let port = if rest.is_empty() { DEFAULT_PORT } else { rest.strip_prefix(':')?.parse().ok()? };
    (port != 0).then(|| (host.to_owned(), port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_and_the_root_have_defaults() {
        let read = |text| Ensemble::parse(text).map(|it| it.addresses() + &it.root).unwrap();
        assert_eq!(read("a.test, b.test:2182"), "a.test:2181,b.test:2182/squall");
        assert_eq!(read("[::1],[::1]:7/apps/one/"), "[::1]:2181,[::1]:7/apps/one");
    }

    #[test]
    fn what_is_no_ensemble_is_refused() {
        for text in ["", "a,", "/a", "a:", "a:0", "::1", "zk://a", "a/", "a//b", "a/..", "a/r,b/r"]
        {
            assert!(Ensemble::parse(text).unwrap_err().contains("write HOST"), "{text}");
        }
    }
}
