//! The server that `cargo xtask integration` has started, as seen from outside the engine.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;
use std::{env, process};

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};

const NO_SERVER: &str = "no S3 server; run `cargo xtask integration`";

/// One test's own prefix in the bucket.
pub struct Prefix(String);

impl Prefix {
    pub fn new(test: &str) -> Self {
        // The engine reads these, and must never be sent to a developer's own account.
        let endpoint = env::var("SQUALL_TEST_S3").expect(NO_SERVER);
        assert_eq!(env::var("AWS_ENDPOINT_URL"), Ok(endpoint));
        assert_eq!(env::var("AWS_EC2_METADATA_DISABLED").as_deref(), Ok("true"));
        Self(format!("{test}-{}", process::id()))
    }

    pub fn location(&self) -> String {
        format!("s3://squall/{}", self.0)
    }

    /// The paths of the topology's records, oldest first.
    pub fn records(&self) -> Vec<Path> {
        let folder = Path::from(format!("{}/{}", self.0, crate::counting::NAME));
        let listed = with_bucket(async |s3| s3.list_with_delimiter(Some(&folder)).await.unwrap());
        let paths = listed.objects.into_iter().map(|object| object.location);
        paths.filter(|path| path.filename().unwrap().starts_with("checkpoint-")).collect()
    }
}

pub fn flip_a_bit(path: &Path) {
    with_bucket(async |s3| {
        let mut bytes = s3.get(path).await.unwrap().bytes().await.unwrap().to_vec();
        *bytes.last_mut().unwrap() ^= 1;
        s3.put(path, bytes.into()).await.unwrap();
    });
}

fn with_bucket<T>(request: impl AsyncFnOnce(AmazonS3) -> T) -> T {
    #[allow(deprecated, reason = "it has no post-quantum key exchange, but is a light build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let s3 = AmazonS3Builder::from_env().with_bucket_name("squall").with_allow_http(true);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(request(s3.build().unwrap()))
}

/// The server is dead while this lives.
pub struct Outage(());

impl Outage {
    pub fn begin() -> Self {
        order("stop");
        Self(())
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        order("start");
    }
}

fn order(verb: &str) {
    let mut control =
        TcpStream::connect(env::var("SQUALL_TEST_CONTROL").expect(NO_SERVER)).unwrap();
    control.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
    writeln!(control, "{verb} seaweedfs").unwrap();
    let mut answer = String::new();
    control.read_to_string(&mut answer).unwrap();
    assert_eq!(answer, "ok");
}
