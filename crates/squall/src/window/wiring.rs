//! Whether the topology around a windowed bolt gives it what its windows need.

use super::Windows;
use super::shape::Shape;
use crate::component::Failure;
use crate::grouping::Grouping;
use crate::runtime::TaskCore;
use crate::suggest::hint;
use crate::tuple::{Fields, GlobalStreamId};

/// Runs as a task starts, before any spout has emitted.
pub(super) fn check(windows: &Windows, task: &TaskCore) -> Result<(), Failure> {
    let inputs = task.plan().spec().common(&task.component().id).into_iter();
    let mut problems = Vec::new();
    for (stream, grouping) in inputs.flat_map(|common| common.inputs()) {
        let declared = task.plan().spec().stream(stream).map(|info| info.output_fields());
        problems.extend(declared.and_then(|declared| missing_field(windows, stream, declared)));
        problems.extend(windows.key.as_ref().and_then(|k| split_key(k, stream, grouping, task)));
        problems.extend(windows.time_field.as_ref().and_then(|f| no_watermarks(f, stream, task)));
    }
    if !problems.is_empty() {
        return Err(Failure::fatal(problems.join("; and ")));
    }
    if task.index() == 0 {
        warn_of_pending_limits(windows, task);
    }
    Ok(())
}

fn missing_field(windows: &Windows, stream: &GlobalStreamId, declared: &Fields) -> Option<String> {
    let key = windows.key.iter().flat_map(Fields::iter);
    let field = key.chain(windows.time_field.as_deref()).find(|name| !declared.contains(name))?;
    let fix = hint(field, declared.iter());
    Some(format!("its windows use the field {field:?}, which {stream} does not have; {fix}"))
}

fn split_key(
    key: &Fields,
    stream: &GlobalStreamId,
    grouping: &Grouping,
    task: &TaskCore,
) -> Option<String> {
    let (spec, bolt) = (task.plan().spec(), task.component());
    let all_global = || {
        let mut inputs = spec.common(&bolt.id).into_iter().flat_map(|common| common.inputs());
        inputs.all(|(_, grouping)| *grouping == Grouping::Global)
    };
    let by_key = matches!(grouping, Grouping::Fields(fields) if fields == key);
    (!by_key && bolt.tasks.len() > 1 && !all_global()).then(|| {
        format!(
            "its windows are per key, so each key must come to one task; subscribe to {stream} \
             with a fields_grouping on {key:?}"
        )
    })
}

/// An input without watermarks would not hold the others' back, so its tuples would be late.
fn no_watermarks(field: &str, stream: &GlobalStreamId, task: &TaskCore) -> Option<String> {
    let source = task.plan().component_named(stream.component_id())?;
    (!source.sends_watermarks).then(|| {
        format!(
            "its windows are in event time, but no watermarks come from {:?}; add \
             .watermarks(Watermarks::from_field({field:?})) to it or to a component before it",
            source.id
        )
    })
}

/// Such windows close only when more tuples come, and a spout at its limit sends none.
fn warn_of_pending_limits(windows: &Windows, task: &TaskCore) {
    if windows.time_field.is_none() && !matches!(windows.shape(), Shape::Count { .. }) {
        return;
    }
    let (plan, bolt) = (task.plan(), &task.component().id);
    let upstream = (plan.components.iter())
        .filter(|spout| spout.downstream.iter().any(|at| plan.components[*at].id == *bolt));
    for spout in upstream.filter(|spout| spout.settings.acking) {
        if let Some(limit) = spout.settings.max_spout_pending {
            let warning = format_args!(
                "spout {:?} may have only {limit} tuples pending, and stalls if the open windows \
                 of {bolt:?} hold them all; leave topology.max.spout.pending unset",
                spout.id
            );
            crate::log::warn(task.run().name(), warning);
        }
    }
}
