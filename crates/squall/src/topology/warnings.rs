//! Shapes that can run, but are seldom what was meant.

use super::ComponentCommon;
use super::plan::{ComponentPlan, Plan};
use crate::grouping::Grouping;

pub(super) fn of(plan: &Plan) -> Vec<String> {
    let mut warnings = Vec::new();
    for component in &plan.components {
        let Some(bolt) = plan.spec().bolts().get(&component.id) else { continue };
        let found = [unfed(component, bolt.common()), uneven_keys(bolt.common())];
        warnings
            .extend(found.into_iter().flatten().map(|what| format!("{:?} {what}", component.id)));
    }
    warnings
}

fn unfed(bolt: &ComponentPlan, common: &ComponentCommon) -> Option<String> {
    (common.inputs().len() == 0 && bolt.settings.tick_interval.is_none()).then(|| {
        "has no input and no ticks, so it will get no tuple; give it a grouping, such as \
         .shuffle_grouping(...)"
            .to_owned()
    })
}

fn uneven_keys(common: &ComponentCommon) -> Option<String> {
    let mut keys = common.inputs().filter_map(|(stream, grouping)| match grouping {
        Grouping::Fields(key) => Some((stream, key)),
        _ => None,
    });
    let (stream, key) = keys.next()?;
    let (other_stream, other_key) = keys.find(|(_, other)| other.len() != key.len())?;
    Some(format!(
        "groups {stream} by {key:?} but {other_stream} by {other_key:?}, so related tuples may go \
         to different tasks; to join them, group both by the same number of fields"
    ))
}
