//! Reading the records, and writing one behind the fence.

use zookeeper_client::{CheckWriteError, Client, CreateMode, Error, MultiWriteResult};

use super::ensemble::is_interruption;
use super::keeper::Session;
use super::{Ensemble, layout};
use crate::store::{StoreError, Stored, Version};

/// Matches whichever version a node has, so that a record that cannot be read can be removed.
const ANY_VERSION: i32 = -1;

pub(super) enum Change<'a> {
    Create(&'a [u8]),
    Set(&'a Version, &'a [u8]),
    Delete(&'a Version),
}

/// It tries again for as long as the session lives, so the caller sets a limit.
pub(super) async fn read(ensemble: &Ensemble, client: &Client) -> Result<Vec<Stored>, StoreError> {
    loop {
        match read_once(ensemble, client).await {
            Err(error) if is_interruption(&error) => {}
            outcome => return outcome.map_err(|error| ensemble.failed(&error)),
        }
    }
}

async fn read_once(ensemble: &Ensemble, client: &Client) -> Result<Vec<Stored>, Error> {
    // This server may not have heard of the last master's last write.
    client.sync(&ensemble.root).await?;
    let names = client.list_children(&ensemble.records()).await?;
    let keys = Vec::from_iter(names.iter().filter_map(|name| layout::key_of(name)));
    let paths = Vec::from_iter(keys.iter().map(|key| ensemble.record(key)));
    // All are asked for before any is awaited.
    let answers = Vec::from_iter(paths.iter().map(|path| client.get_data(path)));
    let mut records = Vec::new();
    for (key, answer) in keys.into_iter().zip(answers) {
        let (version, bytes) = match answer.await {
            Ok((bytes, stat)) => (stat.version, Ok(bytes)),
            Err(Error::NoNode) => continue,
            Err(Error::NoAuth) => {
                (ANY_VERSION, Err(format!("the ACL of {} forbids it", ensemble.record(&key))))
            }
            Err(error) => return Err(error),
        };
        records.push(Stored { key, version: Version(version.to_string()), bytes });
    }
    Ok(records)
}

/// Makes the change if the session's node still exists, in one transaction.
pub(super) async fn write(
    ensemble: &Ensemble,
    session: &Session,
    key: &str,
    change: Change<'_>,
) -> Result<Version, StoreError> {
    let (path, failed) = (ensemble.record(key), |error: Error| ensemble.failed(&error));
    let number = |version: &Version| version.0.parse().map_err(|_| StoreError::Conflict);
    let mut writer = session.client.new_check_writer(&session.node, None).map_err(failed)?;
    match change {
        Change::Create(bytes) => {
            writer.add_create(&path, bytes, &CreateMode::Persistent.with_acls(ensemble.acls()))
        }
        Change::Set(expected, bytes) => writer.add_set_data(&path, bytes, Some(number(expected)?)),
        Change::Delete(expected) => writer.add_delete(&path, Some(number(expected)?)),
    }
    .map_err(failed)?;
    match writer.commit().await {
        Ok(results) => Ok(Version(match results.last() {
            Some(MultiWriteResult::SetData { stat }) => stat.version.to_string(),
            _ => 0.to_string(),
        })),
        Err(CheckWriteError::CheckFailed { source: Error::NoNode }) => Err(StoreError::Deposed),
        Err(CheckWriteError::OperationFailed {
            source: Error::NoNode | Error::NodeExists | Error::BadVersion,
            ..
        }) => Err(StoreError::Conflict),
        Err(error) => Err(failed(error.into())),
    }
}
