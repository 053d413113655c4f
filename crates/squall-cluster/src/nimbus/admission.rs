//! Whether a revision can run here, and what its operator should know.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use squall::internal::{ApiError, ComponentReport, ErrorCode, preview_tasks};
use squall::{Config, Value};

use crate::launcher::{Observation, has_checkpoints};
use crate::record::Revision;
use crate::store::MAX_RECORD_BYTES;

const WORKERS: &str = "topology.workers";
const STATE_LOCATION: &str = "squall.state.location";
const MOST_WORKERS: usize = 256;
/// A record holds two revisions during a change, and its seats.
const MAX_REVISION_BYTES: usize = MAX_RECORD_BYTES / 3;

/// For each worker, its tasks by component.
pub(super) type Division = Vec<BTreeMap<String, ComponentReport>>;

/// Where the cluster keeps the state of topologies that name no place.
#[derive(Clone, Debug)]
pub(crate) enum StateHome {
    Nowhere,
    /// The operator has said that every machine reaches it.
    Shared(String),
    OnThisMachine(String),
}

impl StateHome {
    fn location(&self) -> Option<&str> {
        match self {
            Self::Nowhere => None,
            Self::Shared(location) | Self::OnThisMachine(location) => Some(location),
        }
    }

    pub(super) fn as_config(&self) -> Config {
        self.location().map(|location| (STATE_LOCATION, location)).into_iter().collect()
    }
}

/// Lays a request's keys over those of earlier requests.
pub(super) fn configure(revision: &mut Revision, config: &Config, workers: Option<usize>) {
    config.iter().for_each(|(key, value)| revision.config.set(key, value.clone()));
    if let Some(workers) = workers {
        revision.config.set(WORKERS, i64::try_from(workers).unwrap_or(i64::MAX));
    }
}

/// Checks a revision, and settles its number of workers and its state location. Gives warnings.
pub(super) fn admit(
    revision: &mut Revision,
    home: &StateHome,
    cluster: &Observation,
) -> Result<Vec<String>, ApiError> {
    let mut warnings = Vec::from_iter(settle_state(revision, home, cluster)?);
    revision.workers = 1;
    let spec = &revision.description.spec;
    let components = divide(revision)?.into_iter().flatten();
    let movable = components.filter(|(id, _)| !spec.state_spouts().contains_key(id));
    let executors = movable.map(|(_, component)| component.executors).sum::<usize>().max(1);
    let asked = revision.config_in_force().get(WORKERS).and_then(as_count).unwrap_or(1);
    if asked > executors {
        warnings.push(format!(
            "{asked} workers were asked for, but there are executors for only {executors}"
        ));
    }
    revision.workers = asked.min(executors);
    let bytes = serde_json::to_vec(revision).map_or(usize::MAX, |json| json.len());
    if revision.workers > MOST_WORKERS {
        Err(invalid(format!("a topology may have at most {MOST_WORKERS} workers")))
    } else if bytes > MAX_REVISION_BYTES {
        Err(invalid(format!(
            "the topology and its configuration take {bytes} bytes, and at most \
             {MAX_REVISION_BYTES} can be stored; put large values in files in its package"
        )))
    } else {
        Ok(warnings)
    }
}

/// The tasks that the revision's workers give themselves, or why they would refuse it.
pub(super) fn divide(revision: &Revision) -> Result<Division, ApiError> {
    let mut config = revision.config_in_force();
    // Whether S3 can be used depends on how the workers were built, not on how Nimbus was.
    if location_in(&config).is_some_and(|location| location.starts_with("s3://")) {
        config.set(STATE_LOCATION, "/");
    }
    preview_tasks(&revision.description.spec, &config, &revision.parallelism, revision.workers)
        .map_err(|error| ApiError::invalid_topology(&error))
}

fn settle_state(
    revision: &mut Revision,
    home: &StateHome,
    cluster: &Observation,
) -> Result<Option<String>, ApiError> {
    const FIX: &str = "set squall.state.location to s3://bucket/prefix, or to a directory that \
                       every machine mounts";
    let config = revision.config_in_force();
    let Some(location) = location_in(&config) else { return Ok(None) };
    let directory = location.strip_prefix("file://").unwrap_or(&location);
    if directory.contains("://") {
        return Ok(None);
    }
    if Path::new(directory).is_relative() {
        let flaw =
            format!("{location:?} is relative, so state there would not outlive the package");
        let home = home.location().ok_or_else(|| invalid(format!("{flaw}; {FIX}")))?;
        revision.config.set(STATE_LOCATION, home);
        return Ok(Some(format!("{flaw}; it is kept in {home}")));
    }
    let is_safe = match home {
        StateHome::Shared(home) => Path::new(directory).starts_with(home),
        StateHome::OnThisMachine(home) => location == *home && !has_checkpoints(&config),
        StateHome::Nowhere => false,
    };
    let machines: BTreeSet<_> = cluster.nodes.iter().map(|node| &node.host).collect();
    Ok((!is_safe && (cluster.is_elastic || machines.len() > 1)).then(|| {
        format!(
            "state goes to the directory {location}; unless all machines share it, a worker that \
             moves will not find its state; {FIX}"
        )
    }))
}

fn location_in(config: &Config) -> Option<String> {
    config.get_as(STATE_LOCATION).ok().flatten()
}

/// The engine has checked the value, and takes a number in any of these forms.
fn as_count(value: &Value) -> Option<usize> {
    match value {
        Value::Int(count) => usize::try_from(*count).ok(),
        Value::Float(count) => Some(*count as usize),
        Value::String(count) => count.trim().parse().ok(),
        _ => None,
    }
}

fn invalid(problem: String) -> ApiError {
    ApiError {
        problems: vec![problem.clone()],
        ..ApiError::new(ErrorCode::InvalidTopology, problem)
    }
}
