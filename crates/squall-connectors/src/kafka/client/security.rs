//! TLS and SASL settings.

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use crate::SetupError;

/// TLS for Kafka. The broker's certificate and its name are always checked. Files are PEM.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct KafkaTls {
    ca_file: Option<PathBuf>,
    certificate_file: Option<PathBuf>,
    key_file: Option<PathBuf>,
    key_password: Option<Secret>,
}

impl KafkaTls {
    /// Trusts the system's authorities, and shows no certificate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Trusts the authorities in this file instead.
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(path.into()), ..self }
    }

    /// Shows this certificate to the broker. It needs a [`key_file`](Self::key_file).
    pub fn certificate_file(self, path: impl Into<PathBuf>) -> Self {
        Self { certificate_file: Some(path.into()), ..self }
    }

    /// The certificate's private key.
    pub fn key_file(self, path: impl Into<PathBuf>) -> Self {
        Self { key_file: Some(path.into()), ..self }
    }

    /// The password of an encrypted key.
    pub fn key_password(self, password: impl Into<String>) -> Self {
        Self { key_password: Some(Secret(password.into())), ..self }
    }

    pub(super) fn properties(&self) -> Result<Vec<(&'static str, String)>, SetupError> {
        if self.certificate_file.is_some() != self.key_file.is_some() {
            return Err(SetupError::in_setting("tls", "certificate_file and key_file go together"));
        }
        let text = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let properties = [
            ("ssl.ca.location", text(&self.ca_file)),
            ("ssl.certificate.location", text(&self.certificate_file)),
            ("ssl.key.location", text(&self.key_file)),
            ("ssl.key.password", self.key_password.clone().map(|secret| secret.0)),
        ];
        Ok(properties.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
    }
}

pub(in crate::kafka) fn tls_or_flag<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<KafkaTls>, D::Error> {
    struct Reader;

    impl<'de> Visitor<'de> for Reader {
        type Value = Option<KafkaTls>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("true, false, or settings such as ca_file")
        }

        fn visit_bool<E: de::Error>(self, on: bool) -> Result<Self::Value, E> {
            Ok(on.then(KafkaTls::new))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            KafkaTls::deserialize(de::value::MapAccessDeserializer::new(map)).map(Some)
        }
    }

    from.deserialize_any(Reader)
}

/// A name and a password for Kafka. Without TLS, `plain` sends the password in the clear.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct KafkaSasl {
    mechanism: Mechanism,
    username: String,
    password: Secret,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum Mechanism {
    #[serde(rename = "plain", alias = "PLAIN")]
    Plain,
    #[serde(rename = "scram_sha_256", alias = "SCRAM-SHA-256")]
    ScramSha256,
    #[serde(rename = "scram_sha_512", alias = "SCRAM-SHA-512")]
    ScramSha512,
}

impl KafkaSasl {
    /// The mechanism PLAIN.
    pub fn plain(username: impl Into<String>, password: impl Into<String>) -> Self {
        let password = Secret(password.into());
        Self { mechanism: Mechanism::Plain, username: username.into(), password }
    }

    /// The mechanism SCRAM-SHA-256.
    pub fn scram_sha_256(username: impl Into<String>, password: impl Into<String>) -> Self {
        Self { mechanism: Mechanism::ScramSha256, ..Self::plain(username, password) }
    }

    /// The mechanism SCRAM-SHA-512.
    pub fn scram_sha_512(username: impl Into<String>, password: impl Into<String>) -> Self {
        Self { mechanism: Mechanism::ScramSha512, ..Self::plain(username, password) }
    }

    pub(super) fn properties(&self) -> Result<Vec<(&'static str, String)>, SetupError> {
        if self.username.is_empty() || self.password.0.is_empty() {
            return Err(SetupError::in_setting("sasl", "the username or the password is empty"));
        }
        let mechanism = match self.mechanism {
            Mechanism::Plain => "PLAIN",
            Mechanism::ScramSha256 => "SCRAM-SHA-256",
            Mechanism::ScramSha512 => "SCRAM-SHA-512",
        };
        Ok(vec![
            ("sasl.mechanism", mechanism.to_owned()),
            ("sasl.username", self.username.clone()),
            ("sasl.password", self.password.0.clone()),
        ])
    }
}

#[derive(Clone)]
struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        // The usual error would quote what it found.
        let refusal = |_| de::Error::custom("a password must be text; put it in quotes");
        String::deserialize(from).map(Self).map_err(refusal)
    }
}
