//! `squall nimbus`, and the arguments that `squall cluster` shares with it.

use std::net::IpAddr;
use std::path::PathBuf;

use clap::Args;
use squall_cluster::{NimbusOptions, Security, TlsFiles, run_nimbus};

use super::{announce, data_dir, zookeeper};
use crate::commands::access_options::CredentialOptions;
use crate::{CommandError, terminal};

#[derive(Args)]
#[group(id = "server")]
pub struct Options {
    /// Where it keeps its files [default: in ~/.local/state/squall]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,

    /// The port of the API; 0 takes a free one
    #[arg(long, value_name = "P", default_value_t = 8080)]
    port: u16,

    /// The port for Storm's Thrift clients, which are not served yet
    #[arg(long, value_name = "P")]
    thrift_port: Option<u16>,

    /// The port for JStorm's Thrift clients, which are not served yet
    #[arg(long, value_name = "P")]
    jstorm_port: Option<u16>,

    /// The address to listen on. Any but loopback takes a token and TLS, or else --insecure
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    listen: IpAddr,

    /// The name or address that others reach it by [default: that of --listen, or the machine's]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,

    /// Where topologies keep checkpoints unless they say: s3://bucket/prefix, or a directory that
    /// every machine mounts
    #[arg(long, value_name = "LOCATION")]
    state_location: Option<String>,

    #[command(flatten, next_help_heading = "Security")]
    credentials: CredentialOptions,

    /// Serve TLS with this certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// That certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Also answer to this host name, such as a proxy's
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,

    /// Listen off loopback without a token or TLS. Whoever can connect can then run code
    #[arg(long)]
    insecure: bool,
}

impl Options {
    /// `daemon` names the default data directory.
    pub fn for_server(&self, daemon: &str) -> Result<NimbusOptions, CommandError> {
        if self.thrift_port.max(self.jstorm_port) > Some(0) {
            terminal::note("warning: Thrift is not served yet, so its ports stay closed");
        }
        let access = self.credentials.resolve(None)?;
        let tls = self.tls_cert.clone().zip(self.tls_key.clone());
        Ok(NimbusOptions {
            listen: (self.listen, self.port).into(),
            advertise: self.advertise.clone(),
            state_location: self.state_location.clone(),
            security: Security {
                token: access.token,
                tls: tls.map(|(certificate, key)| TlsFiles { certificate, key }),
                ca_file: access.ca_file,
                insecure: self.insecure,
                allowed_hosts: self.allow_host.clone(),
            },
            ..NimbusOptions::new(data_dir::choose(self.data_dir.as_deref(), daemon)?)
        })
    }
}

pub fn run(options: &Options, ensemble: &zookeeper::Options) -> Result<(), CommandError> {
    let mut options = options.for_server("nimbus")?;
    options.store = ensemble.store(options.security.insecure)?;
    let data = options.data_dir.clone();
    Ok(run_nimbus(options, |server| {
        data_dir::mark(&data);
        let url = server.url();
        let next = format!("squall supervisor --nimbus {url}");
        let facts = [("data", data.display().to_string()), ("next", next)];
        announce(&format!("Nimbus is listening at {url}"), &facts);
    })?)
}
