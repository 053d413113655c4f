//! A process's end of the line to the harness. `Probe.java` is the same for the JVM.
//!
//! Each process that has tasks connects to the job's `harness` port, and its sources emit until they
//! are stopped. The harness sends orders, one to a line:
//!
//! | Order | Effect |
//! |---|---|
//! | `read` | None |
//! | `record` | Sinks note the delay of each output from now on |
//! | `stop` | Sources emit no more |
//! | `nudge` | Storm's stopped sources emit a few more, which push out what its batches hold |
//! | `delays` | The answer has the delays, in microseconds |
//!
//! Each is answered by a line of JSON: `pid`; `sources`, each `[emitted, acked, 0]`; `sinks`, each
//! `[outputs, sum, checkpoints]`; and `delays`. The process exits when the connection closes.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

static SOURCES: Mutex<Vec<&Gauge>> = Mutex::new(Vec::new());
static SINKS: Mutex<Vec<&Gauge>> = Mutex::new(Vec::new());
static DELAYS: Mutex<Vec<i64>> = Mutex::new(Vec::new());
static RECORDING: AtomicBool = AtomicBool::new(false);
static STOPPED: AtomicBool = AtomicBool::new(false);

/// Figures with one writer, on a cache line of their own.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Gauge([AtomicU64; 3]);

impl Gauge {
    pub(crate) fn of_source() -> &'static Self {
        Self::among(&SOURCES)
    }

    pub(crate) fn of_sink() -> &'static Self {
        Self::among(&SINKS)
    }

    fn among(gauges: &Mutex<Vec<&'static Self>>) -> &'static Self {
        let gauge = Box::leak(Box::default());
        lock(gauges).push(gauge);
        gauge
    }

    /// Sets the first figures.
    #[inline]
    pub(crate) fn show<const N: usize>(&self, figures: [u64; N]) {
        self.0.iter().zip(figures).for_each(|(cell, figure)| cell.store(figure, Relaxed));
    }
}

#[inline]
pub(crate) fn is_stopped() -> bool {
    STOPPED.load(Relaxed)
}

pub(crate) fn note_delay(micros: impl FnOnce() -> i64) {
    if RECORDING.load(Relaxed) {
        let micros = micros();
        lock(&DELAYS).push(micros);
    }
}

pub(crate) fn connect(port: usize) -> io::Result<()> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port as u16))?;
    stream.set_nodelay(true)?;
    std::thread::spawn(move || std::process::exit(answer(&stream).is_err().into()));
    Ok(())
}

fn answer(mut stream: &TcpStream) -> io::Result<()> {
    for order in BufReader::new(stream).lines() {
        let mut delays = Vec::new();
        match order?.as_str() {
            "record" => RECORDING.store(true, Relaxed),
            "stop" => STOPPED.store(true, Relaxed),
            "delays" => delays = std::mem::take(&mut *lock(&DELAYS)),
            _ => {}
        }
        let [sources, sinks] = [&SOURCES, &SINKS].map(|gauges| {
            Vec::from_iter(lock(gauges).iter().map(|it| it.0.each_ref().map(|n| n.load(Relaxed))))
        });
        let pid = std::process::id();
        let line = format!(
            r#"{{"pid":{pid},"sources":{sources:?},"sinks":{sinks:?},"delays":{delays:?}}}"#
        );
        stream.write_all((line + "\n").as_bytes())?;
    }
    Ok(())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
