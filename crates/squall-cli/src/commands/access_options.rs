//! The arguments that say where a cluster is, and what opens it.

use std::path::PathBuf;

use clap::Args;
use squall::internal::Access;

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct AccessOptions {
    /// Nimbus's URL, or several with commas between [default: $SQUALL_NIMBUS, or http://127.0.0.1:8080]
    #[arg(long, value_name = "URL")]
    nimbus: Option<String>,

    #[command(flatten)]
    credentials: CredentialOptions,
}

#[derive(Args)]
pub struct CredentialOptions {
    /// A file with the cluster's token [default: $SQUALL_TOKEN_FILE, or the text of $SQUALL_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Certificates in PEM to check Nimbus's against [default: $SQUALL_CA_FILE, or the public ones]
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl AccessOptions {
    pub fn resolve(&self) -> squall::Result<Access> {
        self.credentials.resolve(self.nimbus.as_deref())
    }
}

impl CredentialOptions {
    pub fn resolve(&self, urls: Option<&str>) -> squall::Result<Access> {
        Access::resolve(urls, self.token_file.as_deref(), self.ca_file.as_deref())
    }
}
