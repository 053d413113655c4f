//! Blocking calls to one bucket: their settings, their thread and their errors.

use std::io::{self, ErrorKind};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{BackoffConfig, ClientOptions, Error, RetryConfig};
use tokio::runtime::Runtime;

pub(super) type Bucket = AmazonS3;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For one request with its body, so it limits a checkpoint's size. `AWS_TIMEOUT` overrides it.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// These cover a hiccup. An outage is the caller's to report and wait out.
const RETRIES: usize = 3;
const NO_RETRY_AFTER: Duration = Duration::from_secs(15);

/// This process's `AWS_*` variables.
pub(in crate::state::store) fn environment() -> Vec<(String, String)> {
    let all = std::env::vars_os();
    all.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
        .collect()
}

pub(super) struct Client {
    settings: AmazonS3Builder,
    /// Who answers, for messages.
    server: String,
    /// Made at the first call, since that loads the system's certificates.
    bucket: OnceLock<Result<Bucket, String>>,
}

impl Client {
    pub(super) fn new(bucket: &str, variables: Vec<(String, String)>) -> Result<Self, String> {
        let options = ClientOptions::new()
            .with_connect_timeout(CONNECT_TIMEOUT)
            .with_timeout(REQUEST_TIMEOUT);
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(1), ..Default::default() };
        let mut settings = AmazonS3Builder::new()
            .with_client_options(options)
            .with_retry(RetryConfig {
                backoff,
                max_retries: RETRIES,
                retry_timeout: NO_RETRY_AFTER,
            })
            .with_disable_bulk_delete(true);
        let mut may_ask_instance = true;
        for (name, value) in variables {
            if name == "AWS_EC2_METADATA_DISABLED" {
                may_ask_instance = !value.eq_ignore_ascii_case("true");
            }
            let Ok(key) = name.to_ascii_lowercase().parse() else { continue };
            if value.contains(['\r', '\n']) && !name.contains("CERTIFICATE") {
                return Err(format!("{name} has a line end in it"));
            }
            settings = settings.with_config(key, value);
        }

        let get = |key| settings.get_config_value(&key);
        if !may_ask_instance && !names_credentials(&settings) {
            return Err(
                "S3 needs credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into()
            );
        }
        let endpoint = get(Key::S3Endpoint).or_else(|| get(Key::Endpoint));
        if let Some(endpoint) = &endpoint {
            match reqwest::Url::parse(endpoint).as_ref().map(reqwest::Url::scheme) {
                Ok("https") => {}
                Ok("http") => settings = settings.with_allow_http(true),
                _ => return Err(format!("the S3 endpoint {endpoint:?} is not an http(s):// URL")),
            }
        }
        let server = endpoint.unwrap_or_else(|| "Amazon S3".to_owned());
        Ok(Self { settings: settings.with_bucket_name(bucket), server, bucket: OnceLock::new() })
    }

    /// Waits for `request`. It runs on a thread of our own, so the caller may be on any runtime's.
    pub(super) fn call<T: Send + 'static, F>(
        &self,
        request: impl FnOnce(Bucket) -> F,
    ) -> io::Result<T>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let bucket = self.bucket.get_or_init(|| {
            // It fails if the program has chosen a provider, which then serves as well.
            #[allow(
                deprecated,
                reason = "it has no post-quantum key exchange, but is a light build"
            )]
            let _ = rustls::crypto::ring::default_provider().install_default();
            self.settings.clone().build().map_err(|error| causes(&error))
        });
        let request = request(bucket.clone().map_err(io::Error::other)?);
        let (sender, outcome) = mpsc::sync_channel(1);
        runtime()?.spawn(async move { sender.send(request.await).is_ok() });
        let outcome = outcome.recv().map_err(|_| {
            io::Error::other("the request could not be made; check the AWS_* variables")
        })?;
        outcome.map_err(|error| self.explain(&error))
    }

    /// Only a missing object is `NotFound`, and only a refused condition `AlreadyExists`: the
    /// journal draws conclusions from those.
    fn explain(&self, error: &Error) -> io::Error {
        let (details, server) = (causes(error), &self.server);
        // A listing's errors are not classified, so the server's own codes must be read.
        let has = |code: &str| details.contains(&format!("<Code>{code}</Code>"));
        let why = match error {
            _ if has("NoSuchBucket") => format!("{server} has no such bucket; create it first"),
            Error::NotFound { .. } => return io::Error::new(ErrorKind::NotFound, details),
            // Without this source it is a 409: another write was under way, and may yet fail.
            Error::AlreadyExists { source, .. } if source.is::<Error>() => {
                return io::Error::new(ErrorKind::AlreadyExists, details);
            }
            _ if has("InvalidAccessKeyId") => format!("{server} does not know AWS_ACCESS_KEY_ID"),
            _ if has("SignatureDoesNotMatch") => format!("{server} rejects AWS_SECRET_ACCESS_KEY"),
            _ if has("AccessDenied") => format!(
                "{server} denies access; the credentials need to list, get, put and delete there"
            ),
            _ if details.contains("error sending request") => {
                format!("{server} cannot be reached: {details}")
            }
            _ => details,
        };
        io::Error::other(why)
    }
}

/// Whether there are credentials without asking the machine's metadata service.
fn names_credentials(settings: &AmazonS3Builder) -> bool {
    let has = |key| settings.get_config_value(&key).is_some();
    has(Key::AccessKeyId)
        || has(Key::WebIdentityTokenFile) && has(Key::RoleArn)
        || has(Key::ContainerCredentialsRelativeUri)
        || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile)
}

/// An error and its root cause, on one line.
fn causes(error: &Error) -> String {
    let first: &dyn std::error::Error = error;
    let root = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first);
    let (text, root) = (error.to_string(), root.to_string());
    if text.contains(&root) { text } else { format!("{text}: {root}") }.replace('\n', " ")
}

/// One for the process, and never dropped, which would panic on a thread of another runtime.
fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("squall-s3").enable_all().build()
    });
    runtime.as_ref().map_err(|error| io::Error::other(format!("cannot start a thread: {error}")))
}
