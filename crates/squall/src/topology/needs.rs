//! What a ready-made bolt needs of the topology around it, and the builder then arranges.
//!
//! Such a bolt is declared before its inputs are known, by code that its user does not see.

use std::collections::{BTreeMap, BTreeSet};

use super::BoltDeclarer;
use super::declarers::Draft;
use crate::component::Watermarks;
use crate::config::{Config, Settings};
use crate::grouping::Grouping;
use crate::tuple::{DEFAULT_STREAM, Fields};

#[derive(Default)]
pub(super) struct Needs {
    key: Option<Fields>,
    watermarks: Option<Watermarks>,
    passes_on: Fields,
}

/// For authors of ready-made bolts.
impl BoltDeclarer<'_> {
    /// Says that tuples with the same values in these fields must come to the same task; with no
    /// fields, all tuples must.
    ///
    /// A grouping that leaves the choice of task open, such as a shuffle, becomes the one that is
    /// needed. Any other that would divide a key among tasks is refused.
    pub fn keyed_by(self, key: impl Into<Fields>) -> Self {
        self.0.needs.key = Some(key.into());
        self
    }

    /// Has these watermarks made where their field begins: in the nearest components upstream
    /// that do not just [pass it on](Self::passes_on). Watermarks that the topology already makes
    /// from the field are left as they are.
    ///
    /// Where several bolts ask, the longest lag and silence count. A tuple whose field is not an
    /// integer is emitted as usual and moves no watermark, so the bolt must expect it.
    pub fn needs_watermarks(self, watermarks: Watermarks) -> Self {
        self.0.needs.watermarks = Some(Watermarks { skips_unfit: true, ..watermarks });
        self
    }

    /// Says that these fields of the default stream have the values that they had in the input,
    /// so that watermarks made from one of them upstream still hold.
    pub fn passes_on(self, fields: impl Into<Fields>) -> Self {
        self.0.needs.passes_on = fields.into();
        self
    }
}

/// Meets every need, or adds to the problems of the bolt that has it.
pub(super) fn meet(drafts: &mut [&mut Draft]) {
    drafts.iter_mut().for_each(|draft| group_by_key(draft));

    let graph = Graph(drafts.iter().map(|draft| (draft.id.as_str(), &**draft)).collect());
    let needy = || drafts.iter().filter_map(|d| Some((&**d, d.needs.watermarks.as_ref()?)));
    let mut made = BTreeMap::<String, Watermarks>::new();
    for (bolt, wanted) in needy() {
        let way = graph.upstream(bolt, |at| passes_on(at, &wanted.field));
        for origin in way.into_iter().filter(|at| graph.should_make(at, &wanted.field)) {
            let making = made.entry(origin.id.clone()).or_insert_with(|| wanted.clone());
            making.max_lag = making.max_lag.max(wanted.max_lag);
            making.idle_after = making.idle_after.zip(wanted.idle_after).map(|(a, b)| a.max(b));
        }
    }
    let mut clashes: BTreeMap<_, _> = needy()
        .filter_map(|(bolt, wanted)| Some((bolt.id.clone(), graph.clash(bolt, wanted, &made)?)))
        .collect();

    for draft in drafts {
        draft.problems.extend(clashes.remove(&draft.id));
        if let Some(watermarks) = made.remove(&draft.id) {
            let config = &mut draft.common.config;
            *config = config.overridden_by(&Config::for_watermarks(watermarks));
        }
    }
}

fn group_by_key(bolt: &mut Draft) {
    let Some(key) = &bolt.needs.key else { return };
    if bolt.common.inputs.iter().all(|(_, grouping)| *grouping == Grouping::Global) {
        return;
    }
    let (needed, fix) = match key.is_empty() {
        true => (Grouping::Global, "a global grouping".to_owned()),
        false => (Grouping::Fields(key.clone()), format!("a fields grouping on {key:?}")),
    };
    let has_one_task = settings(bolt).tasks.unwrap_or(bolt.common.parallelism_hint) == 1;
    for (stream, grouping) in &mut bolt.common.inputs {
        use Grouping::*;
        match grouping {
            Shuffle | None | LocalOrShuffle | LocalFirst => *grouping = needed.clone(),
            Fields(_) | PartialKey(_) | Global | All if has_one_task => *grouping = needed.clone(),
            _ if *grouping == needed => {}
            _ => bolt.problems.push(format!(
                "{:?} needs all the tuples of a key in one task; subscribe to {stream} with {fix}",
                bolt.id
            )),
        }
    }
}

/// Problems with the values are told when the topology is validated.
fn settings(component: &Draft) -> Settings {
    Settings::parse(&component.common.config, &mut Vec::new())
}

fn own_watermark_field(component: &Draft) -> Option<String> {
    settings(component).watermarks.map(|watermarks| watermarks.field)
}

fn passes_on(component: &Draft, field: &str) -> bool {
    let emitted = component.common.streams.get(DEFAULT_STREAM);
    component.needs.passes_on.contains(field)
        && emitted.is_some_and(|stream| stream.output_fields().contains(field))
        && own_watermark_field(component).is_none()
}

struct Graph<'a>(BTreeMap<&'a str, &'a Draft>);

impl<'a> Graph<'a> {
    /// The components whose tuples reach `bolt` by way of those that `goes_on` accepts.
    fn upstream(&self, bolt: &'a Draft, goes_on: impl Fn(&Draft) -> bool) -> Vec<&'a Draft> {
        let (mut found, mut seen, mut to_visit) = (Vec::new(), BTreeSet::new(), vec![bolt]);
        while let Some(at) = to_visit.pop() {
            let inputs = at.common.inputs.iter().filter_map(|(s, _)| self.0.get(s.component_id()));
            for input in inputs.filter(|input| seen.insert(&input.id)) {
                found.push(*input);
                to_visit.extend(goes_on(input).then_some(*input));
            }
        }
        found
    }

    fn should_make(&self, component: &'a Draft, field: &str) -> bool {
        let makes_them = |earlier: &&Draft| own_watermark_field(earlier).as_deref() == Some(field);
        !passes_on(component, field)
            && own_watermark_field(component).is_none()
            && !self.upstream(component, |_| true).iter().any(makes_them)
    }

    /// A component sends one watermark, so one on the way to `bolt` cannot follow another field.
    fn clash(
        &self,
        bolt: &'a Draft,
        wanted: &Watermarks,
        made: &BTreeMap<String, Watermarks>,
    ) -> Option<String> {
        self.upstream(bolt, |at| passes_on(at, &wanted.field)).into_iter().find_map(|at| {
            let other =
                own_watermark_field(at).or_else(|| Some(made.get(&at.id)?.field.clone()))?;
            (other != wanted.field).then(|| {
                format!(
                    "{:?} takes its time from {:?}, but {:?} before it already keeps time by \
                     {other:?}; copy the field in a step of its own, and use the copy",
                    bolt.id, wanted.field, at.id
                )
            })
        })
    }
}
