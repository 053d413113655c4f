//! Storm's and JStorm's Java clients, unchanged from Maven Central.

use squall::Failure;

use super::maven;

/// The commands are in `storm-core`, whose other parts need libraries from outside Maven Central.
const STORM: [&str; 4] = [
    "org.apache.storm:storm-core:2.8.0 alone",
    "org.apache.storm:storm-client:2.8.0",
    "commons-cli:commons-cli:1.9.0",
    "net.minidev:json-smart:2.5.2",
];

/// It holds its own copy of Thrift.
const JSTORM: [&str; 2] =
    ["com.alibaba.jstorm:jstorm-core:2.2.1 alone", "org.slf4j:slf4j-simple:1.7.36"];

/// The variables by which the tests find Java and the two class paths.
pub(super) fn java_clients() -> Result<Vec<(&'static str, String)>, Failure> {
    Ok(vec![
        ("SQUALL_TEST_JAVA", maven::java()?.display().to_string()),
        ("SQUALL_TEST_STORM", maven::class_path(&STORM)?),
        ("SQUALL_TEST_JSTORM", maven::class_path(&JSTORM)?),
    ])
}
