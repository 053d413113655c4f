//! From settings to librdkafka's properties.

use std::collections::BTreeMap;
use std::fmt;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use serde::de::{self, Deserialize, Deserializer};
use squall::{Failure, Value};

use super::{KafkaSasl, KafkaTls, Words};
use crate::SetupError;

/// What the user passes through. Any value may be a secret, so only names are shown.
#[derive(Clone, Default)]
pub(in crate::kafka) struct Properties(BTreeMap<String, String>);

impl Properties {
    pub(in crate::kafka) fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    /// Refuses what librdkafka would, and the `reserved` names, each with its reason.
    pub(in crate::kafka) fn check(&self, reserved: &[(&str, &str)]) -> Result<(), SetupError> {
        let brokers = ["bootstrap.servers", "metadata.broker.list"].map(|n| (n, "set `brokers`"));
        for (name, value) in &self.0 {
            let refuse = |why| Err(SetupError::in_setting("properties", why));
            // librdkafka also knows the properties of topics under this prefix.
            let bare = name.strip_prefix("topic.").unwrap_or(name);
            if let Some((_, why)) = reserved.iter().chain(&brokers).find(|(it, _)| *it == bare) {
                return refuse(format!("{name} cannot be set: {why}"));
            }
            match ClientConfig::new().set(name, value).create_native_config() {
                Ok(_) => {}
                Err(KafkaError::ClientConfig(_, why, ..)) => return refuse(self.hide_secrets(why)),
                Err(_) => return refuse(format!("{name:?} holds a NUL character")),
            }
        }
        Ok(())
    }

    fn hide_secrets(&self, text: String) -> String {
        let marks = ["password", "secret", "passphrase", "key.pem", "jaas", "oauthbearer.config"];
        let secrets = self.0.iter().filter(|(name, value)| {
            !value.is_empty() && marks.iter().any(|mark| name.contains(mark))
        });
        secrets.fold(text, |text, (_, secret)| text.replace(secret, "<hidden>"))
    }
}

impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl<'de> Deserialize<'de> for Properties {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let texts =
            BTreeMap::<String, Value>::deserialize(from)?.into_iter().map(|(name, value)| {
                match value {
                    Value::String(_) | Value::Int(_) | Value::Float(_) | Value::Bool(_) => {
                        Ok((name, value.to_string()))
                    }
                    _ => Err(de::Error::custom(format!(
                        "{name} must be text, a number or a boolean"
                    ))),
                }
            });
        texts.collect::<Result<_, _>>().map(Self)
    }
}

/// Checked settings, from which any kind of client can be made.
#[derive(Clone)]
pub(in crate::kafka) struct Connection(Properties);

impl Connection {
    pub(in crate::kafka) fn new(
        brokers: &Words,
        tls: Option<&KafkaTls>,
        sasl: Option<&KafkaSasl>,
        passed: &Properties,
    ) -> Result<Self, SetupError> {
        if brokers.0.is_empty() {
            return Err(SetupError::in_setting("brokers", "name at least one, as host:port"));
        }
        if brokers.0.iter().any(|broker| broker.contains('@')) {
            return Err(SetupError::in_setting("brokers", "credentials belong in `sasl`"));
        }
        let protocol = match (tls, sasl) {
            (None, None) => "plaintext",
            (Some(_), None) => "ssl",
            (None, Some(_)) => "sasl_plaintext",
            (Some(_), Some(_)) => "sasl_ssl",
        };
        let mut all = Properties::default();
        all.set("bootstrap.servers", brokers.0.join(","));
        all.set("security.protocol", protocol);
        all.set("client.id", "squall");
        // librdkafka would take five minutes to see a new partition.
        all.set("topic.metadata.refresh.interval.ms", "10000");
        all.set("reconnect.backoff.max.ms", "5000");
        all.set("socket.keepalive.enable", "true");
        let secure = [tls.map(KafkaTls::properties), sasl.map(KafkaSasl::properties)];
        for properties in secure.into_iter().flatten() {
            properties?.into_iter().for_each(|(name, value)| all.set(name, value));
        }
        all.0.extend(passed.0.clone());
        Ok(Self(all))
    }

    /// `defaults`, and over them what the user has set.
    pub(in crate::kafka) fn config(&self, defaults: &[(&str, &str)]) -> ClientConfig {
        let given = self.0.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut config = ClientConfig::new();
        for (name, value) in defaults.iter().copied().chain(given) {
            config.set(name, value);
        }
        config
    }

    pub(in crate::kafka) fn number(&self, property: &str) -> Option<u64> {
        self.0.0.get(property)?.parse().ok()
    }

    /// A message about these brokers, with no secret in it.
    pub(in crate::kafka) fn describe(&self, what: impl fmt::Display) -> String {
        let brokers = self.0.0.get("bootstrap.servers").map_or("", String::as_str);
        format!("Kafka at {brokers}: {}", self.0.hide_secrets(what.to_string()))
    }

    /// Why a client could not be made, which is a setting's fault, such as a missing file.
    pub(in crate::kafka) fn unusable(&self, error: KafkaError) -> Failure {
        Failure::fatal(match error {
            KafkaError::ClientConfig(_, why, ..) | KafkaError::ClientCreation(why) => {
                self.describe(why)
            }
            other => self.describe(other),
        })
    }
}
