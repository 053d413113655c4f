//! Frames from sockets: a length of four bytes, then a message.
//!
//! A web page can make a browser send HTTP or TLS to any port. The first four bytes of either, read
//! as a length, are far over the limit, so such a connection is closed with nothing else read.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::call::{self, Dialect};
use super::wire::MAX_FRAME_BYTES;

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// More wait to be accepted.
    pub(super) connections: usize,
    /// Before a call.
    pub(super) idle: Duration,
    /// To send or to take one frame.
    pub(super) frame: Duration,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { connections: 64, idle: Duration::from_secs(300), frame: Duration::from_secs(60) }
    }
}

/// Serves until its runtime is shut down.
pub(super) async fn serve(listener: TcpListener, dialect: Arc<dyn Dialect>, bounds: Bounds) {
    let room = Arc::new(Semaphore::new(bounds.connections));
    while let Ok(permit) = room.clone().acquire_owned().await {
        let Ok((mut stream, _)) = listener.accept().await else {
            // Most likely the process is out of files, until some connection ends.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let dialect = dialect.clone();
        tokio::spawn(async move {
            while exchange(&mut stream, dialect.clone(), bounds).await.is_some() {}
            drop(permit);
        });
    }
}

/// One call and its answer, or `None` if the connection is to be closed.
async fn exchange(stream: &mut TcpStream, dialect: Arc<dyn Dialect>, bounds: Bounds) -> Option<()> {
    let length = timeout(bounds.idle, stream.read_u32()).await.ok()?.ok()? as usize;
    if length > MAX_FRAME_BYTES {
        tracing::warn!(
            "closed a Thrift connection from {}: what it sent is not framed Thrift, or is over {} MiB",
            stream.peer_addr().ok()?,
            MAX_FRAME_BYTES >> 20
        );
        return None;
    }
    let mut frame = vec![0; length];
    timeout(bounds.frame, stream.read_exact(&mut frame)).await.ok()?.ok()?;
    let answer =
        tokio::task::spawn_blocking(move || call::answer(&*dialect, &frame)).await.ok()??;
    let framed = [&u32::try_from(answer.len()).ok()?.to_be_bytes()[..], &answer].concat();
    timeout(bounds.frame, stream.write_all(&framed)).await.ok()?.ok()
}
