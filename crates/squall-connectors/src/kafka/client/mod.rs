//! What the source and the sink share: how to reach the brokers, and what to make of their errors.

mod aside;
mod contact;
mod errors;
mod properties;
mod security;
mod words;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) use aside::call_aside;
pub(super) use contact::{PATIENCE, first_contact, partition_count};
pub(super) use errors::{ErrorInbox, Trouble};
pub(super) use properties::{Connection, Properties};
pub(super) use security::tls_or_flag;
pub use security::{KafkaSasl, KafkaTls};
pub(super) use words::{Words, check_topic};

/// A panic on the other side of these locks ends the task, so there is nothing to protect.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The setters of the fields `tls`, `sasl` and `properties`, and the [`Connection`] that they and
/// `brokers` describe. Serde cannot both flatten a struct and refuse unknown keys.
macro_rules! connection_settings {
    () => {
        /// Encrypts the connections. In a file, `tls: true` trusts the system's authorities.
        pub fn tls(self, tls: crate::KafkaTls) -> Self {
            Self { tls: Some(tls), ..self }
        }

        /// Logs in with a name and a password.
        pub fn sasl(self, sasl: crate::KafkaSasl) -> Self {
            Self { sasl: Some(sasl), ..self }
        }

        /// Adds properties of librdkafka. Those that the guarantees rest on are refused.
        pub fn properties(
            mut self,
            properties: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
        ) -> Self {
            properties.into_iter().for_each(|(name, value)| self.properties.set(name, value));
            self
        }

        fn connection(
            &self,
            reserved: &[(&str, &str)],
        ) -> Result<crate::kafka::client::Connection, crate::SetupError> {
            let (tls, sasl) = (self.tls.as_ref(), self.sasl.as_ref());
            self.properties.check(reserved)?;
            crate::kafka::client::Connection::new(&self.brokers, tls, sasl, &self.properties)
        }
    };
}

pub(super) use connection_settings;
