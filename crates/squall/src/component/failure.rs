//! What a spout's or bolt's code returns when it cannot do its work.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt;

use crate::error::{Error, ErrorKind};
use crate::runtime::discard;

/// An error in a spout or bolt. `?` makes one from any error, and `.into()` from a string.
///
/// | Made by | Effect in `execute` | Effect in `next_tuple` |
/// |---|---|---|
/// | `?`, [`new`](Self::new) | The tuple fails, and the error is reported | It is reported, and the call is tried again after a wait; ten in a row end a local run |
/// | [`quiet`](Self::quiet) | The same, without the report | The same, without the report |
/// | [`transient`](Self::transient) | The task pauses, then tries the same tuple again | The task pauses, for as long as it takes |
/// | [`fatal`](Self::fatal) | The topology ends, with this as the cause | The same |
///
/// An emit that disagrees with the component's declaration gives an error that `?` makes fatal,
/// since every later emit would fail too.
pub struct Failure(Box<Details>);

struct Details {
    error: Box<dyn StdError + Send + Sync>,
    severity: Severity,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    Quiet,
    Reported,
    Transient,
    Panic,
    /// A death that a tuple caused, which uses up no restart.
    Input,
    Fatal,
}

impl Failure {
    /// A failure that is reported as an error of the component.
    pub fn new(error: impl Into<Failure>) -> Self {
        error.into()
    }

    /// A failure that is expected, and so is not reported. The spout still hears the reason.
    pub fn quiet(error: impl Into<Failure>) -> Self {
        error.into().with_severity(Severity::Quiet)
    }

    /// A failure that is not the tuple's fault and will pass, such as a database that is down.
    ///
    /// While a task waits one out, the tuples on their way to it do not time out. Under
    /// checkpoints, a call that may have emitted or changed state is tried again by a rollback,
    /// which uses up no restart.
    pub fn transient(error: impl Into<Failure>) -> Self {
        error.into().with_severity(Severity::Transient)
    }

    /// A failure that no retry can mend, such as input in the wrong format.
    pub fn fatal(error: impl Into<Failure>) -> Self {
        error.into().with_severity(Severity::Fatal)
    }

    /// Whether this was made by [`quiet`](Self::quiet).
    pub fn is_quiet(&self) -> bool {
        self.0.severity == Severity::Quiet
    }

    /// Whether this was made by [`transient`](Self::transient).
    pub fn is_transient(&self) -> bool {
        self.0.severity == Severity::Transient
    }

    /// Whether this ends the topology.
    pub fn is_fatal(&self) -> bool {
        self.0.severity == Severity::Fatal
    }

    /// The error inside.
    pub fn error(&self) -> &(dyn StdError + Send + Sync + 'static) {
        &*self.0.error
    }

    /// The error inside, for a caller that wants a standard error.
    pub fn into_error(self) -> Box<dyn StdError + Send + Sync> {
        self.0.error
    }

    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        let message = format!("panicked: {}", text.unwrap_or("with a value that is not text"));
        // The payload is user code, and its destructor may panic too.
        discard(payload);
        Self::from(message).with_severity(Severity::Panic)
    }

    pub(crate) fn is_panic(&self) -> bool {
        self.0.severity == Severity::Panic
    }

    pub(crate) fn caused_by_input(self) -> Self {
        self.with_severity(Severity::Input)
    }

    pub(crate) fn is_caused_by_input(&self) -> bool {
        self.0.severity == Severity::Input
    }

    fn with_severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }
}

impl<E: Into<Box<dyn StdError + Send + Sync>>> From<E> for Failure {
    #[cold]
    fn from(error: E) -> Self {
        let error = error.into();
        let severity = match error.downcast_ref::<Error>().map(Error::kind) {
            Some(ErrorKind::InvalidEmit) => Severity::Fatal,
            _ => Severity::Reported,
        };
        Self(Box::new(Details { error, severity }))
    }
}

/// Shows the error and then each of its sources.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SOURCES: usize = 16;
        let mut text = self.0.error.to_string();
        let sources = std::iter::successors(self.0.error.source(), |error| (*error).source());
        for source in sources.take(MOST_SOURCES).map(ToString::to_string) {
            // Many errors already quote their source.
            if !text.contains(&source) {
                text = format!("{text}: {source}");
            }
        }
        f.write_str(&text)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
