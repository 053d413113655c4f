//! A submit: a `StormTopology` and a jar become a YAML topology's package, which runs like any other.

pub(super) mod definition;
pub(super) mod yaml;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use squall::internal::{ApiError, ErrorCode, PackageBuilder, PackageError, Program, SubmitRequest};

use self::definition::Definition;
use super::call::Fault;
use super::uploads::Uploads;
use super::wire::Struct;
use crate::Nimbus;
use crate::package::add_jar_resources;

const TOPOLOGY_FILE: &str = "topology.yaml";
/// `src/requirements.txt` in a streamparse project. No jar has the project's `virtualenvs`.
const REQUIREMENTS: &str = "resources/requirements.txt";
const INACTIVE: i32 = 2;

pub(super) struct Submitter {
    nimbus: Nimbus,
    pub(super) uploads: Uploads,
    /// Packages are made in memory, so one at a time.
    packing: Mutex<()>,
}

impl Submitter {
    pub(super) fn new(nimbus: Nimbus, uploads: Uploads) -> Self {
        Self { nimbus, uploads, packing: Mutex::new(()) }
    }

    /// Takes the arguments of `submitTopology` or `submitTopologyWithOpts`.
    pub(super) fn submit(&self, arguments: &Struct) -> Result<(), Fault> {
        let name: &str = arguments.required(1, "name")?;
        let config = config_in(arguments.optional(3, "jsonConf")?)?;
        let definition = Definition::of(name, config, arguments.required(4, "topology")?)?;
        let options = arguments.optional::<&Struct>(5, "options")?;
        let status = options.map(|options| options.required(1, "initial_status")).transpose()?;
        let location = arguments.required(2, "uploadedJarLocation")?;

        let request = SubmitRequest {
            name: Some(name.to_owned()),
            inactive: status == Some(INACTIVE),
            ..SubmitRequest::default()
        };
        let more = self.run(request, &definition, location).map_err(|error| match error.code {
            ErrorCode::AlreadyRunning => Fault::Declared(1, error.message),
            ErrorCode::InvalidTopology
            | ErrorCode::InvalidPackage
            | ErrorCode::TooLarge
            | ErrorCode::NotEnoughSlots => invalid(error.message),
            _ => error.into(),
        })?;
        // The call has no way to give them.
        definition.warnings.iter().chain(&more).for_each(|text| tracing::warn!("{name}: {text}"));
        Ok(())
    }

    /// Gives warnings.
    fn run(
        &self,
        request: SubmitRequest,
        definition: &Definition,
        location: &str,
    ) -> Result<Vec<String>, ApiError> {
        self.nimbus.check_is_master()?;
        let jar = self.uploads.claim(location, Instant::now())?;
        let upload = |package: Result<PackageBuilder, PackageError>| {
            let bytes = package.and_then(|package| package.build()).map_err(|error| {
                ApiError::new(ErrorCode::InvalidPackage, format!("the jar cannot be used: {error}"))
            })?;
            self.nimbus.upload(&mut bytes.as_slice()).map(|uploaded| uploaded.package)
        };
        let turn = self.packing.lock();
        let package = upload(whole(definition, &jar.0))?;
        drop(turn);
        // `sparse` waits seven seconds for its answer, which is too short for pip. The definition
        // alone says what the topology is, so workers can install what it needs afterwards.
        let stand_in = upload(bare(definition))?;
        let request = SubmitRequest { package, ..request };
        Ok(self.nimbus.submit_described_by(request, &stand_in)?.warnings)
    }
}

fn bare(definition: &Definition) -> Result<PackageBuilder, PackageError> {
    let mut package = PackageBuilder::new(Program::Yaml {
        path: TOPOLOGY_FILE.to_owned(),
        properties: Vec::new(),
        substitutions: BTreeMap::new(),
    });
    package.add_bytes(TOPOLOGY_FILE, yaml::literal(&definition.document), false)?;
    Ok(package)
}

/// A worker uses the `streamparse_run` that Storm would, since the project's requirements are
/// installed beside it. Only where there is none does the supervisor install one.
fn whole(definition: &Definition, jar: &Path) -> Result<PackageBuilder, PackageError> {
    let mut package = bare(definition)?;
    add_jar_resources(&mut package, jar)?;
    let has_requirements = package.has_file(REQUIREMENTS);
    if has_requirements {
        package.require_python_file(REQUIREMENTS);
    }
    if let Some(runner) = &definition.runner {
        package.require_python_package("streamparse");
        // One that merely is on the PATH was not installed for these requirements.
        if runner.starts_with('/') || !has_requirements {
            package.require_python_unless_installed(runner);
        }
    }
    Ok(package)
}

/// `InvalidTopologyException`, which a submit and a rebalance both declare second.
pub(super) fn invalid(message: impl Into<String>) -> Fault {
    Fault::Declared(2, message.into())
}

/// A configuration, which Thrift carries as JSON in a string.
pub(super) fn config_in(json: Option<&str>) -> Result<Map<String, Value>, Fault> {
    match json.filter(|json| !json.trim().is_empty()).map(serde_json::from_str) {
        None | Some(Ok(Value::Null)) => Ok(Map::new()),
        Some(Ok(Value::Object(config))) => Ok(config),
        Some(Ok(_)) => Err(invalid("a configuration must be a JSON object")),
        Some(Err(error)) => Err(invalid(format!("a configuration is not valid JSON: {error}"))),
    }
}
