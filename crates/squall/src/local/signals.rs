//! Catching Ctrl-C and `SIGTERM` for a while.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{SigId, flag, low_level};

use crate::error::{Error, ErrorKind, Result};

const SIGNALS: [i32; 2] = [SIGINT, SIGTERM];

/// How many catch the signals now, and the flag that makes them end the process when none does.
/// A handler cannot be taken out again, so the default is imitated.
static CATCHERS: Mutex<(usize, Option<Arc<AtomicBool>>)> = Mutex::new((0, None));

/// While this lives, the signals set a flag instead of ending the process.
pub(crate) struct Interrupts {
    raised: Arc<AtomicBool>,
    hooks: Vec<SigId>,
}

impl Interrupts {
    pub(crate) fn catch() -> Result<Self> {
        Self::install()
            .map_err(|error| Error::new(ErrorKind::System, format!("cannot catch Ctrl-C: {error}")))
    }

    fn install() -> io::Result<Self> {
        let raised = Arc::new(AtomicBool::new(false));
        let hooks = SIGNALS.iter().map(|signal| flag::register(*signal, raised.clone()));
        let hooks = hooks.collect::<io::Result<_>>()?;
        let (count, uncaught) = &mut *CATCHERS.lock();
        if uncaught.is_none() {
            let uncaught = uncaught.insert(Arc::default());
            for signal in SIGNALS {
                flag::register_conditional_default(signal, uncaught.clone())?;
            }
        }
        uncaught.iter().for_each(|uncaught| uncaught.store(false, SeqCst));
        *count += 1;
        Ok(Self { raised, hooks })
    }

    /// Whether a signal has come since the last call.
    pub(crate) fn take(&mut self) -> bool {
        self.raised.swap(false, SeqCst)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        let (count, uncaught) = &mut *CATCHERS.lock();
        *count -= 1;
        uncaught.iter().for_each(|uncaught| uncaught.store(*count == 0, SeqCst));
        for hook in self.hooks.drain(..) {
            low_level::unregister(hook);
        }
    }
}
