//! The paths of the API. An answer other than 200 holds an [`ApiError`](super::ApiError).

use std::fmt::Write;

/// What every path starts with.
pub const PREFIX: &str = "/api/squall/v1";

/// `GET` gives the master's `NimbusStat`. It is the cheapest way to find the master.
pub const MASTER: &str = "/api/squall/v1/master";

/// `GET` gives the `ClusterSummary`.
pub const CLUSTER: &str = "/api/squall/v1/cluster";

/// `POST` takes a package's bytes, and gives `Uploaded`.
pub const PACKAGES: &str = "/api/squall/v1/packages";

/// `POST` takes a `SubmitRequest`, and gives `Changed`.
pub const TOPOLOGIES: &str = "/api/squall/v1/topologies";

/// `GET` gives the bytes of the package with this SHA-256. Any Nimbus that has it answers.
pub fn package(checksum: &str) -> String {
    format!("{PACKAGES}/{}", escape(checksum))
}

/// `GET` gives the `TopologyInfo`.
pub fn topology(name: &str) -> String {
    format!("{TOPOLOGIES}/{}", escape(name))
}

/// `POST` takes `{}`, and gives `{}`.
pub fn activate(name: &str) -> String {
    topology(name) + "/activate"
}

/// `POST` takes `{}`, and gives `{}`.
pub fn deactivate(name: &str) -> String {
    topology(name) + "/deactivate"
}

/// `POST` takes a `RebalanceRequest`, and gives `Changed`.
pub fn rebalance(name: &str) -> String {
    topology(name) + "/rebalance"
}

/// `POST` takes an `UpdateRequest`, and gives `Changed`.
pub fn update(name: &str) -> String {
    topology(name) + "/update"
}

/// `POST` takes a `KillRequest`, and gives `Killed`.
pub fn kill(name: &str) -> String {
    topology(name) + "/kill"
}

/// `GET` gives a `LogChunk`.
pub fn logs(name: &str, request: &super::LogRequest) -> String {
    let mut path = format!("{}/logs?worker={}", topology(name), request.worker);
    path.extend(request.lines.map(|lines| format!("&lines={lines}")));
    path.extend(request.cursor.as_deref().map(|cursor| format!("&cursor={}", escape(cursor))));
    path
}

/// Percent-encodes all but letters, digits, `-` and `_`.
pub fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_alphanumeric() || b"-_".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
        escaped
    })
}
