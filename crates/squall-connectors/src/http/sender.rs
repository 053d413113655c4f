//! The bolt that makes the requests.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{AUTHORIZATION, RETRY_AFTER};
use reqwest::{Certificate, Client, Request, Response, Url, redirect};
use squall::{AsyncBolt, AsyncOutputCollector, Component, Failure, Tuple};

use super::Settings;
use super::request::Blueprint;
use super::verdict::{self, LONGEST_WAIT, Verdict};

const USUAL_CONCURRENCY: usize = 8;
const USUAL_TIMEOUT: Duration = Duration::from_secs(30);

/// A short answer is read to its end, which frees its connection for the next request.
const MOST_BYTES_READ: usize = 64 << 10;
const MOST_CHARACTERS_SHOWN: usize = 500;

pub(super) struct Sender {
    client: Client,
    blueprint: Blueprint,
    concurrency: usize,
    timeout: Duration,
    retries: Option<u64>,
    has_worked: AtomicBool,
    /// The processing time before which the server has asked to be left alone.
    not_before: AtomicI64,
}

impl Sender {
    pub(super) fn new(settings: &Settings, blueprint: Blueprint) -> Result<Self, Failure> {
        let timeout = settings.timeout.unwrap_or(USUAL_TIMEOUT);
        Ok(Self {
            client: client(settings, &blueprint.server, timeout).map_err(Failure::fatal)?,
            blueprint,
            concurrency: settings.concurrency.unwrap_or(USUAL_CONCURRENCY),
            timeout,
            retries: settings.retries,
            has_worked: AtomicBool::new(false),
            not_before: AtomicI64::new(i64::MIN),
        })
    }

    /// The verdict, and what happened in words that can be shown.
    async fn send(&self, request: Request, out: &mut AsyncOutputCollector) -> (Verdict, String) {
        let server = self.blueprint.server.origin().ascii_serialization();
        let authorization = request.headers().get(AUTHORIZATION).cloned();
        let response = match self.client.execute(request).await {
            Ok(response) => response,
            Err(error) if error.is_timeout() => {
                return (
                    Verdict::Retry,
                    format!("{server} did not answer within {:?}", self.timeout),
                );
            }
            Err(error) => {
                let why = Failure::from(error.without_url());
                return (Verdict::Retry, format!("cannot reach {server}: {why}"));
            }
        };
        let status = response.status();
        let has_worked = self.has_worked.fetch_or(status.is_success(), Relaxed);
        let verdict =
            verdict::of(status.as_u16(), has_worked, self.blueprint.has_own_url_for_each_record());
        let asked = response.headers().get(RETRY_AFTER).filter(|_| verdict == Verdict::Retry);
        if let Some(wait) =
            asked.and_then(|value| verdict::retry_after(value.to_str().ok()?, Timestamp::now()))
        {
            self.not_before.fetch_max(out.processing_time() + wait.as_millis() as i64 + 1, Relaxed);
        }
        let body = start_of(response).await;
        if verdict == Verdict::Delivered || body.is_empty() {
            return (verdict, format!("{server} answered {status}"));
        }
        let authorization = authorization.as_ref().and_then(|value| value.to_str().ok());
        let body = self.blueprint.secrets.hide(&String::from_utf8_lossy(&body), authorization);
        let shown: String = body.trim().chars().take(MOST_CHARACTERS_SHOWN).collect();
        (verdict, format!("{server} answered {status}: {shown:?}"))
    }
}

impl Component for Sender {}

impl AsyncBolt for Sender {
    async fn execute(&self, input: &Tuple, out: &mut AsyncOutputCollector) -> Result<(), Failure> {
        if input.is_tick() {
            return Ok(());
        }
        let request = self.blueprint.request(&self.client, input);
        let request = match request
            .and_then(|request| request.build().map_err(|e| e.without_url().to_string()))
        {
            Ok(request) => request,
            Err(why) => return Ok(out.dead_letter(input, why)?),
        };
        if let Ok(millis @ 1..) =
            self.not_before.load(Relaxed).saturating_sub(out.processing_time()).try_into()
        {
            out.sleep(Duration::from_millis(millis)).await;
        }
        match self.send(request, out).await {
            (Verdict::Delivered, _) => Ok(()),
            (Verdict::Refused, why) => Ok(out.dead_letter(input, why)?),
            (Verdict::Misconfigured(advice), why) => {
                Err(Failure::fatal(format!("{why}; {advice}")))
            }
            (Verdict::Retry, why) if self.retries.is_some_and(|limit| out.attempt() > limit) => {
                let why = format!("{why}; gave up at attempt {}", out.attempt());
                Ok(out.dead_letter(input, why)?)
            }
            (Verdict::Retry, why) => Err(Failure::transient(why)),
        }
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }

    /// The client's own limit always comes first.
    fn timeout(&self) -> Option<Duration> {
        Some(2 * (LONGEST_WAIT + self.timeout))
    }
}

fn client(settings: &Settings, server: &Url, timeout: Duration) -> Result<Client, Failure> {
    // It fails if the program has chosen a provider, which then serves as well.
    #[allow(deprecated, reason = "it has no post-quantum key exchange, but is a light build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut client = Client::builder()
        .user_agent(concat!("squall/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .timeout(timeout);
    if let Some(path) = &settings.ca_file {
        let pem =
            std::fs::read(path).map_err(|why| format!("cannot read ca_file {path:?}: {why}"))?;
        let trusted = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
        client = client.tls_certs_only(
            trusted.ok_or_else(|| format!("ca_file {path:?} has no PEM certificate"))?,
        );
    } else if server.scheme() == "http" {
        // A machine with no certificates at all can still speak plain HTTP.
        client = client.tls_certs_only([]);
    }
    let host = server.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        client = client.no_proxy();
    }
    Ok(client.build()?)
}

/// The status has settled the matter, so a body that breaks off is no error.
async fn start_of(mut response: Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < MOST_BYTES_READ
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}
