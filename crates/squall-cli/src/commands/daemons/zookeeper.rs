//! The arguments that make a Nimbus one of several.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use squall_cluster::store::Store;

use crate::CommandError;

#[derive(Args)]
#[group(id = "ensemble")]
#[command(next_help_heading = "Standbys")]
pub struct Options {
    /// Keep records and elect a master in this ensemble, such as zk1,zk2,zk3:2181/squall
    #[arg(long, value_name = "HOSTS[/ROOT]")]
    zookeeper: Option<String>,

    /// A file with USER:PASSWORD, which alone may then read and write the cluster's nodes
    #[arg(long, value_name = "FILE", requires = "zookeeper")]
    zookeeper_auth_file: Option<PathBuf>,
}

impl Options {
    /// The store, unless it is the embedded one.
    pub fn store(&self, insecure: bool) -> Result<Option<Arc<dyn Store>>, CommandError> {
        self.zookeeper.as_deref().map(|hosts| self.open(hosts, insecure)).transpose()
    }

    #[cfg(feature = "zookeeper")]
    fn open(&self, hosts: &str, insecure: bool) -> Result<Arc<dyn Store>, CommandError> {
        use squall_cluster::store::{Ensemble, ZooKeeperStore};

        let mut ensemble = Ensemble::parse(hosts)?;
        if let Some(path) = &self.zookeeper_auth_file {
            let credential = read_credential(path).map_err(|error| error.to_string());
            ensemble =
                credential.and_then(|credential| ensemble.with_credential(credential)).map_err(
                    |why| format!("cannot read a credential from {}: {why}", path.display()),
                )?;
        } else if !ensemble.is_on_loopback() && !insecure {
            return Err("ZooKeeper is not on loopback, and whoever can write there can take the \
                        cluster over; give --zookeeper-auth-file, or pass --insecure"
                .into());
        }
        Ok(Arc::new(ZooKeeperStore::new(ensemble)?))
    }

    #[cfg(not(feature = "zookeeper"))]
    fn open(&self, _: &str, _: bool) -> Result<Arc<dyn Store>, CommandError> {
        Err("this build of squall has no ZooKeeper; install it again with --features zookeeper, \
             or --all-features"
            .into())
    }
}

#[cfg(feature = "zookeeper")]
fn read_credential(path: &std::path::Path) -> std::io::Result<squall::internal::Secret> {
    use std::io::{Read, read_to_string};

    const MAX_BYTES: usize = 4096;
    let text = read_to_string(std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1))?;
    if text.len() > MAX_BYTES {
        return Err(std::io::Error::other("it is too long to be one"));
    }
    Ok(squall::internal::Secret(text.trim_start_matches('\u{feff}').trim().to_owned()))
}
