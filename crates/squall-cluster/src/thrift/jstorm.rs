//! JStorm's dialect: its calls that read.

use squall::{
    ClusterSummary, ComponentInfo, ComponentKind, ErrorInfo, NimbusStat, SupervisorSummary, TaskId,
    TopologyInfo, TopologyStatus, TopologySummary, WorkerInfo, WorkerStatus,
};

use super::call::{Dialect, Fault};
use super::topology::{self, Groupings};
use super::wire::{Item, Struct};
use crate::Nimbus;

/// What JStorm gives an error that a component reports.
const ERROR_LEVEL: &str = "error";
const USER_ERROR_CODE: i32 = 700;

pub(super) struct JStorm(pub(super) Nimbus);

impl Dialect for JStorm {
    fn call(&self, method: &str, arguments: &Struct) -> Result<Option<Item>, Fault> {
        let nimbus = &self.0;
        let by_id = || topology::by_id(nimbus, arguments);
        let by_name = || {
            let name = arguments.required(1, "topologyName")?;
            nimbus.topology_info(name).map_err(Fault::or_not_alive)
        };
        Ok(Some(match method {
            "getClusterInfo" => cluster_summary(&nimbus.cluster_summary()?).into(),
            "getNimbusConf" => topology::json(&nimbus.config()).into(),
            "getVersion" => nimbus.status().this.version.into(),
            "getTopologyId" => by_name()?.summary.id.into(),
            "getTopologyConf" => topology::config(&by_id()?).into(),
            "getTopology" | "getUserTopology" => {
                topology::graph(&by_id()?.spec, Groupings::JStorm).into()
            }
            "getTopologyInfo" => topology_info(&by_id()?).into(),
            "getTopologyInfoByName" => topology_info(&by_name()?).into(),
            _ => {
                let advice = "JStorm's port only reads summaries and topologies, so use the squall \
                              command, or Storm's client on Storm's port";
                return Err(Fault::unknown_method(method, advice));
            }
        }))
    }
}

fn cluster_summary(cluster: &ClusterSummary) -> Struct {
    let nimbus = Struct::new()
        .with(1, nimbus_stat(&cluster.nimbus.nimbus_master))
        .with(2, Item::list(cluster.nimbus.nimbus_standbys.iter().map(nimbus_stat)))
        .with(3, cluster.nimbus.supervisor_num)
        .with(4, cluster.nimbus.total_port_num)
        .with(5, cluster.nimbus.used_port_num)
        .with(6, cluster.nimbus.free_port_num)
        .with(7, &cluster.nimbus.version);
    Struct::new()
        .with(1, nimbus)
        .with(2, Item::list(cluster.supervisors.iter().map(supervisor_summary)))
        .with(3, Item::list(cluster.topologies.iter().map(topology_summary)))
}

fn nimbus_stat(nimbus: &NimbusStat) -> Struct {
    Struct::new().with(1, &nimbus.host).with(2, nimbus.uptime_secs.to_string())
}

fn supervisor_summary(supervisor: &SupervisorSummary) -> Struct {
    Struct::new()
        .with(1, &supervisor.host)
        .with(2, &supervisor.supervisor_id)
        .with(3, supervisor.uptime_secs)
        .with(4, supervisor.num_workers)
        .with(5, supervisor.num_used_workers)
        .with_optional(6, supervisor.version.as_ref())
        .with_optional(7, supervisor.build_ts.as_ref())
        .with_optional(8, supervisor.port)
        .with_optional(9, supervisor.error_message.as_ref())
}

fn topology_summary(topology: &TopologySummary) -> Struct {
    Struct::new()
        .with(1, &topology.id)
        .with(2, &topology.name)
        .with(3, topology.status.to_string())
        .with(4, topology.uptime_secs)
        .with(5, topology.num_tasks)
        .with(6, topology.num_workers)
        .with_optional(7, topology.error_info.as_ref())
}

fn topology_info(info: &TopologyInfo) -> Struct {
    let tasks = info.workers.iter().flat_map(|worker| {
        let tasks = worker.components.values().flat_map(|group| &group.tasks);
        tasks.map(move |task| task_summary(*task, worker, info))
    });
    // Its six tables of metrics are required, and are left empty.
    let metrics = (1..=6).fold(Struct::new(), |metrics, id| metrics.with(id, Struct::new()));
    Struct::new()
        .with(1, topology_summary(&info.summary))
        .with(2, Item::list(info.components.iter().map(|each| component_summary(each, info))))
        .with(3, Item::list(tasks))
        .with(4, metrics)
}

fn component_summary(component: &ComponentInfo, info: &TopologyInfo) -> Struct {
    let groups = info.workers.iter().filter_map(|worker| worker.components.get(&component.id));
    let mut tasks = Vec::from_iter(groups.flat_map(|group| &group.tasks).copied());
    tasks.sort_unstable();
    tasks.dedup();
    Struct::new()
        .with(1, &component.id)
        .with(2, component.num_tasks)
        .with(3, if component.kind == ComponentKind::Bolt { "bolt" } else { "spout" })
        .with(4, Item::list(tasks.into_iter().map(TaskId::get)))
        .with(5, errors(info, |error| error.component == component.id))
}

fn task_summary(task: TaskId, worker: &WorkerInfo, info: &TopologyInfo) -> Struct {
    let status = match (worker.status, info.summary.status) {
        (WorkerStatus::Running, TopologyStatus::Active) => "ACTIVE",
        (WorkerStatus::Running | WorkerStatus::Draining | WorkerStatus::Ended, _) => "INACTIVE",
        _ => "STARTING",
    };
    let address = worker.address.as_deref().and_then(|address| address.rsplit_once(':'));
    let (host, port) = address.unwrap_or_default();
    Struct::new()
        .with(1, task.get())
        .with(2, worker.uptime_secs)
        .with(3, status)
        .with(4, host)
        .with(5, port.parse::<u16>().unwrap_or(0))
        .with(6, errors(info, |error| error.task == task))
}

fn errors(info: &TopologyInfo, is_wanted: impl Fn(&ErrorInfo) -> bool) -> Item {
    Item::list(info.errors.iter().filter(|error| is_wanted(error)).map(|error| {
        Struct::new()
            .with(1, &error.message)
            .with(2, error.time_ms / 1000)
            .with(3, ERROR_LEVEL)
            .with(4, USER_ERROR_CODE)
    }))
}
