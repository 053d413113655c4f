//! Objects in an S3 bucket, or on a server that speaks its protocol.
//!
//! Fencing rests on `If-None-Match`, which some servers accept and then ignore. So before its first
//! write, a store sees the server refuse to create one object twice.

mod client;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use client::Client;
pub(super) use client::environment;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};

use super::Store;

/// It stays in the folder, so that stores which probe at the same time cannot mislead each other.
const PROBE: &str = "conditional-write-probe";

pub(super) struct S3 {
    bucket: String,
    folder: Path,
    client: Client,
    probed: AtomicBool,
}

impl S3 {
    /// `address` is `bucket` or `bucket/prefix`, and `variables` are the `AWS_*` settings.
    pub(super) fn new(
        address: &str,
        folder: &str,
        variables: Vec<(String, String)>,
    ) -> Result<Self, String> {
        let (bucket, prefix) = address.split_once('/').unwrap_or((address, ""));
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        if !bucket.starts_with(|c: char| c.is_ascii_alphanumeric()) || !bucket.chars().all(allowed)
        {
            return Err(format!("{bucket:?} is not a bucket's name; write s3://bucket/prefix"));
        }
        let folder = Path::parse(format!("{}/{folder}", prefix.trim_end_matches('/')))
            .map_err(|error| format!("s3://{address} has no valid prefix: {error}"))?;
        let client = Client::new(bucket, variables)?;
        Ok(Self { bucket: bucket.to_owned(), folder, client, probed: AtomicBool::new(false) })
    }

    fn path_of(&self, name: &str) -> Path {
        self.folder.clone().join(name)
    }

    fn put_if_absent(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let (path, payload) = (self.path_of(name), bytes.to_vec().into());
        let put = async move |s3: client::Bucket| {
            s3.put_opts(&path, payload, PutMode::Create.into()).await
        };
        self.client.call(put).map(drop)
    }

    fn check_refuses_second_create(&self) -> io::Result<()> {
        for _ in 0..2 {
            match self.put_if_absent(PROBE, b"Squall checks that this cannot be written twice.\n") {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
                outcome => outcome?,
            }
        }
        Err(io::Error::new(
            ErrorKind::Unsupported,
            "the server ignores If-None-Match, so two runs could overwrite each other's state; \
             use a server that has conditional writes",
        ))
    }
}

impl Store for S3 {
    fn list(&self) -> io::Result<Vec<String>> {
        let folder = self.folder.clone();
        let listed =
            self.client.call(async move |s3| s3.list_with_delimiter(Some(&folder)).await)?;
        let names = listed.objects.iter().filter_map(|object| object.location.filename());
        Ok(names.filter(|name| *name != PROBE).map(str::to_owned).collect())
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let path = self.path_of(name);
        self.client.call(async move |s3| s3.get(&path).await?.bytes().await).map(Vec::from)
    }

    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        if !self.probed.load(SeqCst) {
            self.check_refuses_second_create()?;
            self.probed.store(true, SeqCst);
        }
        self.put_if_absent(name, bytes)
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        let path = self.path_of(name);
        self.client.call(async move |s3| s3.delete(&path).await)
    }

    fn describe(&self, name: &str) -> String {
        format!("s3://{}/{}/{name}", self.bucket, self.folder)
    }
}
