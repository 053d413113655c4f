//! Bodies of requests and answers, bounded in size and time.

use std::fs::File;
use std::io::{self, Read};

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::{BodyExt, Channel, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use squall::internal::{ApiError, ErrorCode};
use tokio::runtime::Handle;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::connections::PATIENCE;

/// Reads JSON of at most `limit` bytes. No body at all is `{}`.
pub(super) async fn json<T: DeserializeOwned>(body: Body, limit: usize) -> Result<T, ApiError> {
    let too_large =
        || ApiError::new(ErrorCode::TooLarge, format!("the body is over {limit} bytes"));
    let bad = |why: String| ApiError::new(ErrorCode::BadRequest, format!("the body {why}"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let bytes = match timeout(PATIENCE, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
        Ok(Err(error)) => return Err(bad(format!("broke off: {error}"))),
        Err(_) => return Err(bad(format!("did not come within {PATIENCE:?}"))),
    };
    serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes })
        .map_err(|error| bad(format!("is not what this route takes: {error}")))
}

/// A request's body, for a thread that may block.
pub(super) struct Upload {
    body: Body,
    unread: Bytes,
    runtime: Handle,
}

impl Upload {
    pub(super) fn new(body: Body) -> Self {
        Self { body, unread: Bytes::new(), runtime: Handle::current() }
    }
}

impl Read for Upload {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.runtime.block_on(async { timeout(PATIENCE, self.body.frame()).await })? {
                Some(frame) => {
                    self.unread = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
                }
                None => return Ok(0),
            }
        }
        let taken = self.unread.split_to(buffer.len().min(self.unread.len()));
        buffer[..taken.len()].copy_from_slice(&taken);
        Ok(taken.len())
    }
}

/// A file as an answer, read no faster than the client takes it.
pub(super) fn download(mut file: File) -> Body {
    let (mut sender, body) = Channel::<Bytes, io::Error>::new(2);
    tokio::spawn(async move {
        loop {
            let mut chunk = vec![0; 1 << 20];
            match block_in_place(|| file.read(&mut chunk)) {
                Ok(length) => chunk.truncate(length),
                Err(error) => return sender.abort(error),
            }
            if chunk.is_empty() || sender.send_data(chunk.into()).await.is_err() {
                return;
            }
        }
    });
    Body::new(body)
}
