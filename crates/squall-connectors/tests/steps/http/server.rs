//! A server that keeps its requests, and answers each as a closure says.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpSocket;
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::{ServerConfig, crypto};

#[derive(Clone, Debug)]
pub struct Seen {
    /// The method and the target.
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
    pub at: Instant,
}

#[derive(Default)]
pub struct Answer {
    pub status: u16,
    pub header: Option<(&'static str, &'static str)>,
    pub body: String,
    pub delay: Duration,
}

pub fn status(status: u16) -> Answer {
    Answer { status, ..Answer::default() }
}

/// It is given how many requests came before, and the request.
type Script = fn(usize, &Seen) -> Answer;

pub struct Server {
    runtime: Runtime,
    /// Holds the port, and refuses connections, until `listen`.
    socket: Option<TcpSocket>,
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub fn down() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self {
            runtime,
            address: socket.local_addr().unwrap(),
            socket: Some(socket),
            seen: Arc::default(),
        }
    }

    pub fn start(script: Script) -> Self {
        let mut server = Self::down();
        server.listen(script, None);
        server
    }

    /// Gives its certificate too.
    pub fn start_tls(script: Script) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        #[allow(deprecated, reason = "it is the provider that the sink has")]
        let config = ServerConfig::builder_with_provider(crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![made.cert.der().clone()],
                made.signing_key.serialize_der().try_into().unwrap(),
            );
        let mut server = Self::down();
        server.listen(script, Some(Arc::new(config.unwrap()).into()));
        (server, made.cert.pem())
    }

    pub fn listen(&mut self, script: Script, tls: Option<TlsAcceptor>) {
        let _context = self.runtime.enter();
        let (listener, seen) =
            (self.socket.take().unwrap().listen(128).unwrap(), self.seen.clone());
        self.runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (seen, tls) = (seen.clone(), tls.clone());
                let service = service_fn(move |request| answer(request, seen.clone(), script));
                tokio::spawn(async move {
                    let http = http1::Builder::new();
                    match tls {
                        None => http.serve_connection(TokioIo::new(stream), service).await.ok(),
                        Some(tls) => {
                            let stream = tls.accept(stream).await.ok()?;
                            http.serve_connection(TokioIo::new(stream), service).await.ok()
                        }
                    }
                });
            }
        });
    }

    pub fn url(&self, rest: &str) -> String {
        format!("http://{}{rest}", self.address)
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

async fn answer(
    request: Request<Incoming>,
    all: Arc<Mutex<Vec<Seen>>>,
    script: Script,
) -> Result<Response<String>, Infallible> {
    let (head, body) = request.into_parts();
    let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
    let seen = Seen {
        line: format!("{} {}", head.method, head.uri),
        headers: head.headers,
        body,
        at: Instant::now(),
    };
    let answer = {
        let mut all = all.lock().unwrap();
        all.push(seen.clone());
        script(all.len() - 1, &seen)
    };
    tokio::time::sleep(answer.delay).await;
    let response = Response::builder().status(answer.status);
    let response =
        answer.header.into_iter().fold(response, |r, (name, value)| r.header(name, value));
    Ok(response.body(answer.body).unwrap())
}
