//! The nodes under the root: their names, and making them.

use zookeeper_client::{Acls, Client, CreateMode, Error};

use super::Ensemble;

/// What the node `records` holds.
const FORMAT: &[u8] = b"squall 1";

impl Ensemble {
    pub(super) fn nimbuses(&self) -> String {
        format!("{}/nimbuses", self.root)
    }

    pub(super) fn records(&self) -> String {
        format!("{}/records", self.root)
    }

    pub(super) fn record(&self, key: &str) -> String {
        format!("{}/{}", self.records(), name_of(key))
    }
}

/// Whether this, in the node `records`, names a layout that can be read.
pub(super) fn is_known(format: &[u8]) -> bool {
    format == FORMAT
}

/// Makes what is missing, and gives whether what is there has this [`FORMAT`].
pub(super) async fn prepare(ensemble: &Ensemble, client: &Client) -> Result<bool, Error> {
    // Others may keep their own nodes in these.
    for (end, _) in ensemble.root.match_indices('/').skip(1) {
        ensure(client, &ensemble.root[..end], b"", Acls::anyone_all()).await?;
    }
    let (records, nimbuses) = (ensemble.records(), ensemble.nimbuses());
    ensure(client, &ensemble.root, b"", ensemble.acls()).await?;
    ensure(client, &records, FORMAT, ensemble.acls()).await?;
    if !is_known(&client.get_data(&records).await?.0) {
        return Ok(false);
    }
    ensure(client, &nimbuses, b"", ensemble.acls()).await?;
    if ensemble.has_credential() && is_open(client, &records).await? {
        // The cluster has run without one. An ACL is not inherited, and `records` goes last so
        // that this is done again if it breaks off.
        let names = client.list_children(&records).await?;
        let paths = names.iter().map(|name| format!("{records}/{name}"));
        for path in paths.chain([nimbuses, records.clone()]).collect::<Vec<_>>() {
            match client.set_acl(&path, &ensemble.acls(), None).await {
                Ok(_) | Err(Error::NoNode) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(true)
}

async fn ensure(client: &Client, path: &str, data: &[u8], acls: Acls<'_>) -> Result<(), Error> {
    match client.create(path, data, &CreateMode::Persistent.with_acls(acls)).await {
        // A node may exist in a parent that is not ours to write. If not, its first use fails.
        Ok(_) | Err(Error::NodeExists) => Ok(()),
        Err(Error::NoAuth) if client.check_stat(path).await != Ok(None) => Ok(()),
        Err(error) => Err(error),
    }
}

async fn is_open(client: &Client, path: &str) -> Result<bool, Error> {
    Ok(client.get_acl(path).await?.0.iter().any(|acl| acl.scheme() == "world"))
}

/// ZooKeeper refuses much of Unicode in a path, so all but plain ASCII is written as in a URL.
fn name_of(key: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    key.bytes().map(escape).collect()
}

/// The key that a node's name stands for, unless the node is someone else's.
pub(super) fn key_of(name: &str) -> Option<String> {
    let mut parts = name.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (hex, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok().filter(|key| name_of(key) == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_has_one_name() {
        assert_eq!(name_of("topology.ö %41"), "topology.%C3%B6%20%2541");
        assert_eq!(key_of("topology.%C3%B6%20%2541").unwrap(), "topology.ö %41");
        for foreign in ["a%", "a%4", "a%41", "a%c3%b6", "a%FF", "a b", "a%ö"] {
            assert_eq!(key_of(foreign), None, "{foreign}");
        }
    }
}
