//! The errors that librdkafka raises apart from any call.

use std::collections::VecDeque;
use std::sync::Mutex;

use rdkafka::ClientContext;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::lock;

const MOST_KEPT: usize = 16;

#[derive(Clone, Debug)]
pub(in crate::kafka) struct Trouble {
    pub(in crate::kafka) code: Code,
    pub(in crate::kafka) reason: String,
}

impl Trouble {
    /// Whether the broker or the client has turned the other away. A broker that stops in the
    /// middle of a handshake gives the same codes, so the words must decide.
    pub(in crate::kafka) fn is_refusal(&self) -> bool {
        let words = [
            "Authentication failed",
            "Unsupported SASL mechanism",
            "not valid in current SASL state",
            "certificate verify failed",
            "alert bad certificate",
            "alert certificate",
            "alert unknown ca",
        ];
        words.iter().any(|words| self.reason.contains(words))
    }
}

/// The latest errors of one client. They arrive while it is polled.
#[derive(Default)]
pub(in crate::kafka) struct ErrorInbox(Mutex<VecDeque<Trouble>>);

impl ErrorInbox {
    pub(in crate::kafka) fn take(&self) -> VecDeque<Trouble> {
        std::mem::take(&mut lock(&self.0))
    }

    /// `what`, with the latest error as its cause.
    pub(in crate::kafka) fn explain(&self, what: impl std::fmt::Display) -> String {
        match lock(&self.0).back() {
            Some(trouble) => format!("{what}: {}", trouble.reason),
            None => what.to_string(),
        }
    }
}

impl ClientContext for ErrorInbox {
    fn error(&self, error: KafkaError, reason: &str) {
        let code = error.rdkafka_error_code().unwrap_or(Code::Unknown);
        // The first is no error, and the second follows errors that say why.
        if !matches!(code, Code::PartitionEOF | Code::AllBrokersDown) {
            let mut kept = lock(&self.0);
            if kept.len() == MOST_KEPT {
                kept.pop_front();
            }
            kept.push_back(Trouble { code, reason: reason.to_owned() });
        }
    }
}

impl ConsumerContext for ErrorInbox {}
