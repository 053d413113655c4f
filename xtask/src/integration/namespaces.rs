//! Whether tests can use network namespaces as hosts.

use std::process::Command;

/// Makes one with a bridge and a cable in it, and removes it. The error is why that failed.
pub(super) fn try_one() -> Result<(), String> {
    let name = format!("squall-test-{}", std::process::id());
    ip(&format!("netns add {name}"))?;
    let made = ip(&format!("-n {name} link add name bridge0 type bridge"))
        .and_then(|()| ip(&format!("-n {name} link add name cable0 type veth peer name cable1")));
    ip(&format!("netns delete {name}")).and(made)
}

fn ip(words: &str) -> Result<(), String> {
    match Command::new("ip").args(words.split(' ')).output() {
        Ok(done) if done.status.success() => Ok(()),
        Ok(done) => Err(format!("`ip {words}`: {}", String::from_utf8_lossy(&done.stderr).trim())),
        Err(error) => Err(format!("cannot run ip, which Debian's package iproute2 has: {error}")),
    }
}
