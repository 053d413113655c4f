//! Which Thrift ports open. Thrift carries no credentials, and whoever can submit can run code.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use super::connections::{Bounds, serve};
use super::jstorm::JStorm;
use super::storm::Storm;
use super::uploads::Uploads;
use crate::{Nimbus, Security, StartError};

/// Each dialect's name, flag and usual port.
const DIALECTS: [(&str, &str, u16); 2] =
    [("Storm", "--thrift-port", 6627), ("JStorm", "--jstorm-port", 8627)];

/// Where to speak Thrift. By default, nowhere.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThriftOptions {
    /// Opens 6627 and 8627 unasked, if they are free and the API is on loopback with no token.
    pub usual_ports: bool,
    /// In place of the API's address. It asks for both ports. Any but loopback takes `insecure`.
    pub listen: Option<IpAddr>,
    /// Asks for Storm's dialect on this port. Port 0 takes a free one.
    pub storm_port: Option<u16>,
    /// Asks for JStorm's.
    pub jstorm_port: Option<u16>,
}

/// Where a Nimbus speaks Thrift.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThriftAddresses {
    /// Storm's dialect.
    pub storm: Option<SocketAddr>,
    /// JStorm's.
    pub jstorm: Option<SocketAddr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wish {
    Closed,
    IfFree(SocketAddr),
    Open(SocketAddr),
}

impl ThriftOptions {
    /// What is to become of Storm's port and JStorm's, beside an API on `api`.
    pub(super) fn wishes(&self, api: IpAddr, security: &Security) -> Result<[Wish; 2], StartError> {
        let ip = self.listen.unwrap_or(api);
        let is_loopback = ip.to_canonical().is_loopback();
        let wish = |port: Option<u16>, usual| match port.or(self.listen.map(|_| usual)) {
            Some(port) => Wish::Open((ip, port).into()),
            // A token is meant to keep out this machine's other users too.
            None if self.usual_ports && is_loopback && security.token.is_none() => {
                Wish::IfFree((ip, usual).into())
            }
            None => Wish::Closed,
        };
        let wishes = [wish(self.storm_port, DIALECTS[0].2), wish(self.jstorm_port, DIALECTS[1].2)];
        if wishes == [Wish::Closed; 2] {
            return Ok(wishes);
        }
        if !is_loopback && !security.insecure {
            return Err(StartError(format!(
                "{ip} is not loopback, and Thrift has no token or TLS, so whoever can connect could \
                 run code; keep it on loopback with --thrift-listen 127.0.0.1, or pass --insecure"
            )));
        }
        if !is_loopback || security.token.is_some() {
            tracing::warn!("Thrift on {ip} takes no token, so whoever can connect to it is served");
        }
        Ok(wishes)
    }
}

/// Ports that are bound, and not yet served.
pub(crate) struct Listeners([Option<TcpListener>; 2]);

impl Listeners {
    pub(crate) fn bind(
        options: &ThriftOptions,
        api: IpAddr,
        security: &Security,
        runtime: &Runtime,
    ) -> Result<Self, StartError> {
        let bind = |wish, (name, flag, _): (&str, &str, u16)| {
            let (Wish::IfFree(address) | Wish::Open(address)) = wish else { return Ok(None) };
            let bound = runtime.block_on(TcpListener::bind(address)).map_err(|error| {
                format!(
                    "cannot listen on {address} for {name}'s Thrift clients: {error}; choose \
                     another port with {flag}"
                )
            });
            match wish {
                Wish::IfFree(_) => Ok(bound.map_err(|why| tracing::warn!("{why}")).ok()),
                _ => bound.map(Some).map_err(StartError),
            }
        };
        let [storm, jstorm] = options.wishes(api, security)?;
        Ok(Self([bind(storm, DIALECTS[0])?, bind(jstorm, DIALECTS[1])?]))
    }

    pub(crate) fn addresses(&self) -> ThriftAddresses {
        let [storm, jstorm] = self.0.each_ref().map(|bound| bound.as_ref()?.local_addr().ok());
        ThriftAddresses { storm, jstorm }
    }

    /// Serves until `runtime` is shut down. Jars are kept in the folder `uploads`, which is emptied.
    pub(crate) fn serve(
        self,
        nimbus: &Nimbus,
        uploads: &Path,
        runtime: &Runtime,
    ) -> std::io::Result<()> {
        let Self([storm, jstorm]) = self;
        if let Some(listener) = storm {
            let storm = Storm::new(nimbus.clone(), Uploads::open(uploads)?, listener.local_addr()?);
            runtime.spawn(serve(listener, Arc::new(storm), Bounds::default()));
        }
        if let Some(listener) = jstorm {
            runtime.spawn(serve(listener, Arc::new(JStorm(nimbus.clone())), Bounds::default()));
        }
        Ok(())
    }
}
