//! A sink that makes an HTTP request for each record.

mod request;
mod secrets;
mod sender;
mod template;
mod verdict;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use squall::{BoltDeclarer, Fields, TopologyBuilder, TopologyContext};

use self::request::Blueprint;
use self::sender::Sender;
use crate::settings::{Entries, ShortForm, short_or_long};
use crate::{SetupError, Step, duration};

/// Makes a request for each record, and acks it once the answer is 2xx: at least once. In a
/// topology file: `http: {url: "https://example.com/hook", body: '{"text": "{{ user }} is in"}'}`.
///
/// The URL, the headers and the body are templates, in which the value of each `{{ expression }}`
/// is escaped for its place. An outage is waited out, and a record that the server refuses becomes
/// a dead letter.
#[derive(Clone)]
#[must_use]
pub struct HttpSink(Settings);

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: Entries,
    body: Option<String>,
    concurrency: Option<usize>,
    #[serde(default, deserialize_with = "duration::optional")]
    timeout: Option<Duration>,
    retries: Option<u64>,
    ca_file: Option<PathBuf>,
}

impl HttpSink {
    /// Posts each record to `url` as a JSON object.
    pub fn new(url: impl Into<String>) -> Self {
        Self(Settings { url: url.into(), ..Settings::default() })
    }

    /// The default is `POST`.
    pub fn method(self, method: impl Into<String>) -> Self {
        Self(Settings { method: Some(method.into()), ..self.0 })
    }

    /// Adds a header. `Content-Type` decides how values in the body are escaped, and is
    /// `application/json` by default.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.headers.0.push((name.into(), value.into()));
        self
    }

    /// The default is the whole record, as JSON or as a form, and nothing for `GET`, `HEAD` and `DELETE`.
    pub fn body(self, template: impl Into<String>) -> Self {
        Self(Settings { body: Some(template.into()), ..self.0 })
    }

    /// The most requests that each task has in flight: 8 by default. At 1 they keep their order.
    pub fn concurrency(self, requests: usize) -> Self {
        Self(Settings { concurrency: Some(requests), ..self.0 })
    }

    /// How long a request may take before it is tried again: 30 s by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(Settings { timeout: Some(timeout), ..self.0 })
    }

    /// Makes a record a dead letter after this many retries. By default there is no limit, so that
    /// an outage of any length makes none.
    pub fn retries(self, limit: usize) -> Self {
        Self(Settings { retries: Some(limit as u64), ..self.0 })
    }

    /// Trusts the certificates in this PEM file, in place of the system's.
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        Self(Settings { ca_file: Some(path.into()), ..self.0 })
    }
}

/// Any of the settings may hold a secret.
impl fmt::Debug for HttpSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpSink").finish_non_exhaustive()
    }
}

impl ShortForm for Settings {
    const EXPECTED: &str = "a URL, or a map of url and other settings";

    fn from_text(url: &str) -> Self {
        HttpSink::new(url).0
    }
}

impl<'de> Deserialize<'de> for HttpSink {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        short_or_long(from).map(Self)
    }
}

impl Step for HttpSink {
    fn declare<'b>(
        self,
        builder: &'b mut TopologyBuilder,
        id: &str,
        parallelism: usize,
        input: &Fields,
    ) -> Result<BoltDeclarer<'b>, SetupError> {
        let Self(settings) = self;
        if settings.concurrency.is_some_and(|requests| !(1..=1024).contains(&requests)) {
            return Err(SetupError::in_setting("concurrency", "it must be from 1 to 1024"));
        }
        let allowed = Duration::from_millis(1)..=Duration::from_secs(3600);
        if settings.timeout.is_some_and(|timeout| !allowed.contains(&timeout)) {
            return Err(SetupError::in_setting("timeout", "it must be from 1ms to 1h"));
        }
        let blueprint = Blueprint::new(&settings, input)?;
        let sender = move |_: &TopologyContext| Sender::new(&settings, blueprint.clone());
        Ok(builder.set_async_bolt(id, sender, parallelism).dead_letters())
    }
}
