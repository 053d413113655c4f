//! SeaweedFS as an S3 server, with one bucket, `squall`, and one user.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use squall::Failure;

use super::conda;
use super::server::{Server, free_ports};

const KEY: &str = "squall-test";
const SECRET: &str = "squall-test-secret";

pub(super) fn server() -> Result<Server, Failure> {
    let program = conda::program("weed", ("seaweedfs", "4.18"), "SQUALL_WEED")?;
    let ports @ [_, _, filer, s3, ..] = free_ports::<8>()?;
    let mut arguments = [
        "server",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-master.peers=none",
        "-master.volumeSizeLimitMB=256",
        "-volume.max=32",
        "-volume.minFreeSpace=100MiB",
        "-filer.localSocket=filer.sock",
        "-s3",
        "-s3.config=users.json",
        "-s3.localSocket=s3.sock",
        "-s3.port.iceberg=0",
    ]
    .map(String::from)
    .to_vec();
    for (at, part) in ["master", "volume", "filer", "s3"].into_iter().enumerate() {
        arguments.push(format!("-{part}.port={}", ports[at]));
        arguments.push(format!("-{part}.port.grpc={}", ports[at + 4]));
    }
    // No administrator, for whom a write to a missing bucket would create it.
    let users = format!(
        r#"{{"identities": [{{"name": "tests", "actions": ["Read", "Write", "List"],
            "credentials": [{{"accessKey": "{KEY}", "secretKey": "{SECRET}"}}]}}]}}"#
    );
    // The write makes the bucket, and shows that the volumes have come up.
    let is_ready = move || {
        succeeds(s3, "GET /healthz").unwrap_or(false)
            && succeeds(filer, "PUT /buckets/squall/ready").unwrap_or(false)
    };
    let endpoint = format!("http://127.0.0.1:{s3}");
    Ok(Server {
        name: "seaweedfs",
        program,
        arguments,
        files: vec![("users.json", users)],
        is_ready: Box::new(is_ready),
        variables: vec![
            ("SQUALL_TEST_S3", endpoint.clone()),
            ("AWS_ENDPOINT_URL", endpoint),
            ("AWS_ACCESS_KEY_ID", KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET.into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
        ],
        hidden_prefix: "AWS_",
    })
}

/// Whether an HTTP request, with a body of one byte, gets a status of 2xx.
fn succeeds(port: u16, request: &str) -> io::Result<bool> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    write!(stream, "{request} HTTP/1.0\r\nContent-Length: 1\r\n\r\n.")?;
    let mut start = [0; b"HTTP/1.0 2".len()];
    stream.read_exact(&mut start)?;
    Ok(start.ends_with(b" 2"))
}
