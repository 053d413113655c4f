//! The tokio runtime that serves the sockets and timers of every async bolt in the process.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::task::coop::unconstrained;

use super::attempts::timed_out;
use crate::component::Failure;

/// Starts the runtime at the first call. It is never the caller's own, which may have one thread
/// and have it blocked in [`run`](crate::run).
pub(super) fn shared() -> Result<&'static Runtime, Failure> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    static STARTING: Mutex<()> = Mutex::new(());

    let _alone = STARTING.lock();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let started = Builder::new_multi_thread().thread_name("squall-tokio").enable_all().build();
    let runtime = started.map_err(|error| format!("cannot start a tokio runtime: {error}"))?;
    Ok(RUNTIME.get_or_init(|| runtime))
}

/// Blocks until `method` returns. Tokio's own `block_on` panics on a thread that is running async
/// code, as that of a simulation may be.
pub(super) fn wait_for(
    method: &str,
    timeout: Duration,
    call: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (began, waker) = (Instant::now(), Waker::from(Arc::new(Unpark(thread::current()))));
    let mut call = pin!(unconstrained(call));
    loop {
        if let Poll::Ready(result) = call.as_mut().poll(&mut Context::from_waker(&waker)) {
            return result;
        }
        let left = timeout.checked_sub(began.elapsed());
        thread::park_timeout(left.ok_or_else(|| timed_out(method, timeout))?);
    }
}
