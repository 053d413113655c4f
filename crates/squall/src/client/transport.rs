//! Blocking HTTP calls to whichever Nimbus is the master.
//!
//! A call that only reads is tried at each Nimbus in turn. A command is sent once, to a master that
//! has just answered, because one whose answer was lost may have been carried out.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder, http::Response};

use super::api::{ApiError, ErrorCode, Uploaded, routes};
use crate::worker::protocol::Secret;

const MAX_ANSWER_BYTES: u64 = 64 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const MASTER_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(3600);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

type Answer = Result<Response<Body>, ureq::Error>;

/// The way to a cluster. Its clones share their connections, and what they know of the master.
#[derive(Clone)]
pub struct Transport {
    agent: Agent,
    urls: Vec<String>,
    master: Arc<Mutex<Option<String>>>,
    token: Option<Secret>,
    patience: Duration,
}

impl Transport {
    /// Each of `urls` is `http://HOST:PORT`, `https://HOST:PORT` or `HOST:PORT`, or several of those
    /// with commas between. The certificates in `ca_file` are trusted in place of the public ones.
    /// Nothing is sent yet.
    pub fn new(
        urls: &[impl AsRef<str>],
        token: Option<Secret>,
        ca_file: Option<&Path>,
    ) -> Result<Self, ApiError> {
        let urls = urls.iter().flat_map(|list| list.as_ref().split(',')).map(base_url);
        let urls = urls.collect::<Result<Vec<_>, _>>()?;
        if urls.is_empty() {
            return Err(bad_request("no Nimbus is named; give its URL".to_owned()));
        }
        if token.as_ref().is_some_and(|token| !token.0.bytes().all(|b| b.is_ascii_graphic())) {
            return Err(bad_request("a token is printable ASCII, with no spaces".to_owned()));
        }
        #[allow(deprecated, reason = "it has no post-quantum key exchange, but is a light build")]
        let tls = TlsConfig::builder()
            .root_certs(ca_file.map_or(Ok(RootCerts::WebPki), read_roots)?)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            // Less than Nimbus keeps an idle connection open.
            .max_idle_age(Duration::from_secs(5))
            .user_agent(concat!("squall/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .tls_config(tls.build());
        let patience = Duration::from_secs(15);
        Ok(Self { agent: config.build().into(), urls, master: Arc::default(), token, patience })
    }

    /// How long a call waits for a master to be elected while only standbys answer: 15 seconds
    /// unless set. If no Nimbus answers at all, it fails at once.
    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Reads JSON.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        self.at_master(|url| parse(url, self.fetch(url, path, READ_TIMEOUT)))
    }

    /// Sends JSON that does no harm if it arrives twice. Each Nimbus has `timeout` to answer.
    pub fn exchange<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
        timeout: Duration,
    ) -> Result<T, ApiError> {
        let body = to_json(body)?;
        self.at_master(|url| parse(url, self.post(url, path, &body, timeout)))
    }

    /// Sends JSON that must not arrive twice. If the error is `Unavailable`, it may have arrived.
    pub fn command<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
        timeout: Duration,
    ) -> Result<T, ApiError> {
        let body = to_json(body)?;
        self.at_master(|url| {
            self.check_is_master(url)?;
            match parse(url, self.post(url, path, &body, timeout)) {
                Err(error) if error.code == ErrorCode::NotMaster => Err(error),
                Err(mut error) if error.code == ErrorCode::Unavailable => {
                    error.message += "; check whether the command took effect";
                    Ok(Err(error))
                }
                outcome => Ok(outcome),
            }
        })?
    }

    /// Gives the master the package in `file`.
    pub fn upload(&self, file: &Path) -> Result<Uploaded, ApiError> {
        self.at_master(|url| {
            self.check_is_master(url)?;
            let request = self.agent.post(format!("{url}{}", routes::PACKAGES));
            self.send_file(url, request, file)
        })
    }

    /// Gives the master a package from memory.
    pub(crate) fn upload_bytes(&self, package: &[u8]) -> Result<Uploaded, ApiError> {
        self.at_master(|url| {
            self.check_is_master(url)?;
            self.send_package(url, self.agent.post(format!("{url}{}", routes::PACKAGES)), package)
        })
    }

    /// Gives the first Nimbus of the list a copy of a package, whether it is the master or not.
    pub fn replicate(&self, checksum: &str, file: &Path) -> Result<Uploaded, ApiError> {
        let url = &self.urls[0];
        self.send_file(url, self.agent.put(format!("{url}{}", routes::package(checksum))), file)
    }

    /// Writes a package to `sink`, and gives its size. The caller checks the checksum, and bounds
    /// what it takes. After an error `sink` may hold a part.
    pub fn download(&self, checksum: &str, sink: &mut dyn Write) -> Result<u64, ApiError> {
        let path = routes::package(checksum);
        self.at_master(|url| {
            let mut body = accept(url, self.fetch(url, &path, TRANSFER_TIMEOUT))?;
            Ok(io::copy(&mut body.as_reader(), sink).map_err(|error| {
                ApiError::new(
                    ErrorCode::Unavailable,
                    format!("cannot download from {url}: {error}"),
                )
            }))
        })?
    }

    /// Makes `call` to each Nimbus, the likeliest first, until one answers as the master.
    fn at_master<T>(
        &self,
        mut call: impl FnMut(&str) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        let started = Instant::now();
        loop {
            let mut untried: Vec<_> = self.urls.iter().rev().cloned().collect();
            untried.extend(self.master.lock().clone());
            let (mut tried, mut reasons, mut is_electing) = (Vec::new(), Vec::new(), false);
            // The bound is for servers that keep naming new masters.
            while let Some(url) = untried.pop().filter(|_| tried.len() < self.urls.len() + 4) {
                if tried.contains(&url) {
                    continue;
                }
                match call(&url) {
                    Err(error) if error.code == ErrorCode::NotMaster => {
                        is_electing = true;
                        // The token never follows a hint from TLS to plain HTTP.
                        let is_safe = |to: &String| is_tls(to) || !is_tls(&url);
                        untried
                            .extend(error.master.and_then(|m| base_url(&m).ok()).filter(is_safe));
                        reasons.push(error.message);
                    }
                    Err(error) if error.code == ErrorCode::Unavailable => {
                        self.master.lock().take_if(|master| *master == url);
                        reasons.push(error.message);
                    }
                    outcome => {
                        *self.master.lock() = Some(url);
                        return outcome;
                    }
                }
                tried.push(url);
            }
            if !is_electing || started.elapsed() >= self.patience {
                return Err(ApiError::new(ErrorCode::Unavailable, reasons.join("; ")));
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    fn check_is_master(&self, url: &str) -> Result<IgnoredAny, ApiError> {
        parse(url, self.fetch(url, routes::MASTER, MASTER_TIMEOUT))
    }

    fn fetch(&self, url: &str, path: &str, timeout: Duration) -> Answer {
        let request = self.prepare(self.agent.get(format!("{url}{path}")), timeout);
        request.config().timeout_per_read(Some(READ_TIMEOUT)).build().call()
    }

    fn post(&self, url: &str, path: &str, json: &[u8], timeout: Duration) -> Answer {
        let request = self.prepare(self.agent.post(format!("{url}{path}")), timeout);
        request.content_type("application/json").send(json)
    }

    fn send_file(
        &self,
        url: &str,
        request: RequestBuilder<ureq::typestate::WithBody>,
        path: &Path,
    ) -> Result<Uploaded, ApiError> {
        let file = File::open(path).map_err(|error| {
            let message = format!("cannot read {}: {error}", path.display());
            ApiError::new(ErrorCode::InvalidPackage, message)
        })?;
        self.send_package(url, request, file)
    }

    fn send_package(
        &self,
        url: &str,
        request: RequestBuilder<ureq::typestate::WithBody>,
        package: impl ureq::AsSendBody,
    ) -> Result<Uploaded, ApiError> {
        let request = self.prepare(request, TRANSFER_TIMEOUT).config();
        let request = request.timeout_per_write(Some(READ_TIMEOUT));
        let request = request.timeout_per_read(Some(READ_TIMEOUT)).build();
        // So that a refusal is heard, and not lost in a connection that was reset under the body.
        parse(url, request.header("expect", "100-continue").send(package))
    }

    fn prepare<B>(&self, request: RequestBuilder<B>, timeout: Duration) -> RequestBuilder<B> {
        // ureq adds this to the clock, which must not overflow.
        let timeout = timeout.min(Duration::from_secs(u32::MAX.into()));
        let request = request.config().timeout_global(Some(timeout)).build();
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {}", token.0)),
            None => request,
        }
    }
}

impl std::fmt::Debug for Transport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Transport").field(&self.urls).finish()
    }
}

fn is_tls(url: &str) -> bool {
    url.starts_with("https://")
}

fn bad_request(message: String) -> ApiError {
    ApiError::new(ErrorCode::BadRequest, message)
}

fn base_url(text: &str) -> Result<String, ApiError> {
    let text = text.trim().trim_end_matches('/');
    let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_valid = url.parse::<ureq::http::Uri>().is_ok_and(|uri| {
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri.authority().is_some_and(|at| !at.host().is_empty() && !at.as_str().contains('@'))
            && uri.query().is_none()
    });
    is_valid.then_some(url).ok_or_else(|| {
        bad_request(format!("{text:?} is not the URL of a Nimbus; write http://HOST:PORT"))
    })
}

fn read_roots(path: &Path) -> Result<RootCerts, ApiError> {
    let refuse = |why: &dyn std::fmt::Display| {
        bad_request(format!("cannot read certificates from {}: {why}", path.display()))
    };
    let mut roots = Vec::new();
    for item in ureq::tls::parse_pem(&std::fs::read(path).map_err(|error| refuse(&error))?) {
        if let PemItem::Certificate(certificate) = item.map_err(|error| refuse(&error))? {
            roots.push(certificate);
        }
    }
    if roots.is_empty() {
        return Err(refuse(&"it has none in PEM"));
    }
    Ok(RootCerts::new_with_certs(&roots))
}

fn to_json(body: &impl Serialize) -> Result<Vec<u8>, ApiError> {
    serde_json::to_vec(body).map_err(|error| bad_request(format!("cannot send that: {error}")))
}

fn unreachable(url: &str, error: &ureq::Error) -> ApiError {
    let reason = match error {
        ureq::Error::Io(error) => error.to_string(),
        other => other.to_string(),
    };
    ApiError::new(ErrorCode::Unavailable, format!("cannot reach Nimbus at {url}: {reason}"))
}

fn read(url: &str, body: &mut Body) -> Result<Vec<u8>, ApiError> {
    body.with_config().limit(MAX_ANSWER_BYTES).read_to_vec().map_err(|e| unreachable(url, &e))
}

/// The body of an answer of 200, or else the error that it holds.
fn accept(url: &str, answer: Answer) -> Result<Body, ApiError> {
    let (head, mut body) = answer.map_err(|error| unreachable(url, &error))?.into_parts();
    if head.status == 200 {
        return Ok(body);
    }
    Err(serde_json::from_slice(&read(url, &mut body)?).unwrap_or_else(|_| {
        let message = format!("{url} answered {}, and not as a Squall Nimbus does", head.status);
        ApiError::new(ErrorCode::Unavailable, message)
    }))
}

fn parse<T: DeserializeOwned>(url: &str, answer: Answer) -> Result<T, ApiError> {
    serde_json::from_slice(&read(url, &mut accept(url, answer)?)?).map_err(|error| {
        ApiError::new(ErrorCode::Internal, format!("cannot read the answer of {url}: {error}"))
    })
}
