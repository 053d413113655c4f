//! The version of the way in which the store lies in its objects.
//!
//! The master's Lease has it, so that an older Nimbus never takes that. So has each record, since
//! Secrets can be restored without the Lease.

use kube::api::ObjectMeta;

use crate::kubernetes::{Refusal, names};

const ANNOTATION: &str = "squall/layout";
const VERSION: &str = "1";

/// For an object of the store.
pub(super) fn metadata(name: &str, role: &str) -> ObjectMeta {
    let annotations = Some([(ANNOTATION.to_owned(), VERSION.to_owned())].into());
    ObjectMeta { annotations, ..names::metadata(name, role) }
}

/// Refuses an object of another layout. One that names none has the first.
pub(super) fn check(kind: &str, object: &ObjectMeta) -> Result<(), Refusal> {
    match object.annotations.as_ref().and_then(|all| all.get(ANNOTATION)) {
        Some(version) if version != VERSION => Err(Refusal::Denied(format!(
            "the {kind} {} has layout {version:?}, which is a newer Squall's, and this one reads \
             {VERSION}; upgrade, or choose another namespace",
            object.name.as_deref().unwrap_or_default()
        ))),
        _ => Ok(()),
    }
}
