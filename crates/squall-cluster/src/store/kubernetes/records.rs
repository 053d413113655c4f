//! Records as Secrets, each with its `key` and its `record`. One with no key is only reserved.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::api::{ListParams, ObjectMeta, Patch, PatchParams, PostParams};
use serde_json::json;

use super::layout;
use crate::kubernetes::names::{self, ROLE, TERM};
use crate::kubernetes::{Namespace, Refusal};
use crate::store::{Stored, Term, Version};

const RECORD: &str = "record";
const KEY: &str = "key";

fn metadata(key: &str, version: Option<&Version>) -> ObjectMeta {
    let readable = key.split_once('.').map_or(key, |(_, name)| name);
    let name = format!("squall-record-{}", names::unique(readable, key));
    let resource_version = version.map(|version| version.0.clone());
    ObjectMeta { resource_version, ..layout::metadata(&name, RECORD) }
}

fn name(key: &str) -> String {
    metadata(key, None).name.unwrap_or_default()
}

fn version_of(secret: &Secret) -> Version {
    Version(secret.resource_version().unwrap_or_default())
}

fn is_reserved(secret: &Secret) -> bool {
    secret.data.as_ref().is_none_or(|data| !data.contains_key(KEY))
}

pub(super) fn selector() -> String {
    format!("{ROLE}={RECORD}")
}

fn list(namespace: &Namespace) -> Result<Vec<Secret>, Refusal> {
    Ok(namespace.call(namespace.api().list(&ListParams::default().labels(&selector())))?.items)
}

fn check_layout(secrets: &[Secret]) -> Result<(), Refusal> {
    secrets.iter().try_for_each(|secret| layout::check("Secret", &secret.metadata))
}

pub(super) fn read(namespace: &Namespace) -> Result<Vec<Stored>, Refusal> {
    decode(list(namespace)?)
}

pub(super) fn decode(secrets: Vec<Secret>) -> Result<Vec<Stored>, Refusal> {
    check_layout(&secrets)?;
    let stored = secrets.into_iter().filter_map(|mut secret| {
        let mut data = secret.data.take()?;
        let key = String::from_utf8(data.remove(KEY)?.0).ok()?;
        let bytes = Ok(data.remove(RECORD).unwrap_or_default().0);
        // A copy that someone made under another name is not the record.
        (secret.name_any() == name(&key)).then(|| Stored {
            key,
            version: version_of(&secret),
            bytes,
        })
    });
    Ok(stored.collect())
}

pub(super) fn as_owner(namespace: &Namespace, key: &str) -> Result<OwnerReference, Refusal> {
    let secret = namespace.call(namespace.api::<Secret>().get_metadata(&name(key)))?;
    Ok(names::owned_by("Secret", &secret.metadata))
}

pub(super) fn reserve(namespace: &Namespace, key: &str) -> Result<Version, Refusal> {
    let (secrets, blank) =
        (namespace.api(), Secret { metadata: metadata(key, None), ..Secret::default() });
    let reserved = match namespace.call(secrets.create(&PostParams::default(), &blank)) {
        Err(Refusal::Conflict) => namespace.call(secrets.get(&name(key)))?,
        created => created?,
    };
    is_reserved(&reserved).then(|| version_of(&reserved)).ok_or(Refusal::Conflict)
}

fn encode(term: Term, key: &str, expected: &Version, bytes: &[u8]) -> Secret {
    let data = [(KEY, key.as_bytes()), (RECORD, bytes)].into_iter().filter(|(_, b)| !b.is_empty());
    let data = data.map(|(name, bytes)| (name.to_owned(), ByteString(bytes.to_vec()))).collect();
    let mut secret =
        Secret { metadata: metadata(key, Some(expected)), data: Some(data), ..Secret::default() };
    secret.annotations_mut().insert(TERM.to_owned(), term.0.to_string());
    secret
}

pub(super) fn write(
    namespace: &Namespace,
    term: Term,
    key: &str,
    expected: &Version,
    bytes: &[u8],
) -> Result<Version, Refusal> {
    let secret = encode(term, key, expected, bytes);
    let written =
        namespace.call(namespace.api().replace(&name(key), &PostParams::default(), &secret))?;
    Ok(version_of(&written))
}

pub(super) fn remove(namespace: &Namespace, key: &str, expected: &Version) -> Result<(), Refusal> {
    namespace.delete_unchanged::<Secret>(&metadata(key, Some(expected)))
}

/// Refuses if a newer Squall wrote any of the records.
pub(super) fn check_readable(namespace: &Namespace) -> Result<(), Refusal> {
    check_layout(&list(namespace)?)
}

/// Makes every version that an earlier master knows out of date.
pub(super) fn take_over(namespace: &Namespace, term: Term) -> Result<(), Refusal> {
    let stamp = Patch::Merge(json!({"metadata": {"annotations": {TERM: term.0.to_string()}}}));
    let (secrets, how) = (namespace.api::<Secret>(), PatchParams::default());
    let found = list(namespace)?;
    check_layout(&found)?;
    for secret in found {
        let taken = match is_reserved(&secret) {
            true => namespace.delete_unchanged::<Secret>(&secret.metadata),
            false => {
                namespace.call(secrets.patch_metadata(&secret.name_any(), &how, &stamp)).map(drop)
            }
        };
        taken
            .or_else(|refusal| if refusal == Refusal::NotFound { Ok(()) } else { Err(refusal) })?;
    }
    Ok(())
}
