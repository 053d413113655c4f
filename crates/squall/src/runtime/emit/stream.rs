//! One output stream of one task, and the way to each of its subscribers.

use std::sync::Arc;

use super::misuse;
use super::shortcut::Shortcut;
use crate::component::{Failure, TopologyContext};
use crate::error::Result;
use crate::grouping::{CustomGrouping, Grouping, Router};
use crate::runtime::TaskCore;
use crate::runtime::queue::Outlet;
use crate::tuple::cell::{CELL_BYTES, Cell, Encoded};
use crate::tuple::row::Draft;
use crate::tuple::view::{Delivery, Owned, Source};
use crate::tuple::{Fields, MAX_TUPLE_BYTES, TaskId};

pub(super) struct Stream {
    source: Arc<Source>,
    declared: bool,
    direct: bool,
    debug: bool,
    /// The field that watermarks are made from.
    time_field: Option<usize>,
    /// The number of fields if emits can take the quick way; otherwise a number that matches none.
    quick_width: usize,
    /// The first route lies here, where the usual emit needs no pointer to reach it. Without
    /// subscribers it chooses nobody.
    first: Route,
    others: Vec<Route>,
    has_subscribers: bool,
    /// Since the last flush, the emits and the copies that they sent, but for the quick ones on the
    /// default stream.
    pub(super) emitted: u64,
    pub(super) transferred: u64,
}

/// The way to one subscriber.
struct Route {
    router: Router,
    custom: Option<Box<dyn CustomGrouping>>,
    /// The subscriber, as a position among the plan's components.
    subscriber: usize,
    /// The outlets to the subscriber's tasks follow this one in order.
    first_outlet: usize,
    names_stream: bool,
}

impl Route {
    const NOWHERE: Self = Self {
        router: Router::Nobody,
        custom: None,
        subscriber: 0,
        first_outlet: 0,
        names_stream: false,
    };

    fn new(
        task: &Arc<TaskCore>,
        stream: usize,
        link: usize,
        grouping: &Grouping,
    ) -> Result<Self, Failure> {
        let (plan, component) = (task.plan(), task.component());
        let (declared, to) = (&component.streams[stream], component.links[link].to);
        let subscriber = &plan.components[to];
        let mut custom = None;
        if let Some(make) = task.run().custom_grouping(&subscriber.id, &declared.id) {
            let context = TopologyContext::new(task.clone());
            custom.insert(make(&context)?).prepare(&context, &declared.id, &subscriber.tasks)?;
        }
        let earlier_links = component.links[..link].iter();
        Ok(Self {
            router: Router::new(
                grouping,
                &declared.fields,
                task.id(),
                &subscriber.tasks,
                &plan.placement,
            ),
            custom,
            subscriber: to,
            first_outlet: earlier_links.map(|link| plan.components[link.to].tasks.len()).sum(),
            names_stream: component.links[link].usual_stream != stream,
        })
    }

    fn targets<'a>(&self, task: &'a TaskCore) -> &'a [TaskId] {
        &task.plan().components[self.subscriber].tasks
    }

    fn outlet_to(&self, task: &TaskCore, target: TaskId) -> Option<(usize, bool)> {
        let position = self.targets(task).binary_search(&target).ok()?;
        Some((self.first_outlet + position, self.names_stream))
    }
}

impl Stream {
    pub(super) fn new(task: &Arc<TaskCore>, position: usize) -> Result<Self, Failure> {
        let (plan, debug) = (&task.component().streams[position], task.settings().debug);
        let subscribers = plan.subscribers.iter();
        let routes =
            subscribers.map(|(link, grouping)| Route::new(task, position, *link, grouping));
        let mut routes = routes.collect::<Result<Vec<_>, _>>()?;
        let time_field = task
            .settings()
            .watermarks
            .as_ref()
            .and_then(|w| plan.fields.field_index(&w.field).ok());
        let quick = matches!(&routes[..], [only] if !only.names_stream) && !plan.direct && !debug;
        Ok(Self {
            source: task.sources()[position].clone(),
            declared: plan.declared,
            direct: plan.direct,
            debug,
            time_field,
            quick_width: if quick { plan.fields.len() } else { usize::MAX },
            has_subscribers: !routes.is_empty(),
            others: routes.split_off(routes.len().min(1)),
            first: routes.pop().unwrap_or(Route::NOWHERE),
            emitted: 0,
            transferred: 0,
        })
    }

    #[inline]
    pub(super) fn id(&self) -> &str {
        self.source.stream.stream_id()
    }

    #[inline(always)]
    pub(super) fn fields(&self) -> &Fields {
        &self.source.fields
    }

    pub(super) fn shortcut(&self) -> Shortcut {
        match self.time_field {
            None => Shortcut::new(self.quick_width, &self.first.router, self.first.first_outlet),
            Some(_) => Shortcut::NONE,
        }
    }

    /// The one outlet for a row of these cells, and its event time, if this stream can tell them
    /// quickly and they are as many as its fields.
    #[inline(always)]
    pub(super) fn choose_quickly(
        &mut self,
        cells: impl ExactSizeIterator<Item = Cell> + Clone,
    ) -> Option<(usize, Option<i64>)> {
        if cells.len() != self.quick_width {
            return None;
        }
        let time = match self.time_field {
            Some(field) => Some(Cell::pick(cells.clone(), field)?.as_i64()?),
            None => None,
        };
        Some((self.first.first_outlet + self.first.router.choose_quickly(cells)?, time))
    }

    /// Undoes [`choose_quickly`](Self::choose_quickly).
    #[inline(always)]
    pub(super) fn take_back(&mut self) {
        self.first.router.take_back();
    }

    fn routes(&self) -> impl Iterator<Item = &Route> + Clone {
        std::iter::once(&self.first).filter(|_| self.has_subscribers).chain(&self.others)
    }

    #[inline]
    pub(super) fn check(&self, task: &TaskCore, direct: bool, values: &[Encoded]) -> Result<()> {
        if !self.declared {
            return Err(misuse::undeclared_stream(task, self.id()));
        }
        if direct != self.direct {
            return Err(misuse::wrong_directness(task, self.id(), self.direct));
        }
        if values.len() != self.fields().len() {
            return Err(misuse::wrong_value_count(task, self.id(), self.fields(), values));
        }
        let mut bytes = 0;
        for (position, value) in values.iter().enumerate() {
            if let Some(why) = value.why_unfit() {
                return Err(misuse::unfit_value(task, self.fields().get(position), &why));
            }
            bytes += CELL_BYTES + value.content().len();
        }
        if bytes > MAX_TUPLE_BYTES {
            return Err(misuse::too_large(task, bytes));
        }
        if self.debug {
            let values: Vec<_> = values.iter().map(Encoded::view).collect();
            task.log_debug(format_args!("emits {values:?} on stream {:?}", self.id()));
        }
        Ok(())
    }

    /// The time of a tuple that has passed [`check`](Self::check), if watermarks follow this stream.
    #[inline]
    pub(super) fn event_time(&self, task: &TaskCore, values: &[Encoded]) -> Result<Option<i64>> {
        let Some(field) = self.time_field else { return Ok(None) };
        let value = values[field].view();
        if task.settings().watermarks.as_ref().is_some_and(|made| made.skips_unfit) {
            return Ok(value.as_i64());
        }
        value.as_i64().map(Some).ok_or_else(|| {
            let why = format!(
                "watermarks need an integer of milliseconds, and it is {}",
                value.to_value().describe()
            );
            misuse::unfit_value(task, self.fields().get(field), &why)
        })
    }

    /// Adds the outlets that the groupings choose, each with whether its rows name the stream.
    #[inline]
    pub(super) fn choose(
        &mut self,
        task: &TaskCore,
        values: &[Encoded],
        outlets: &[Outlet],
        key_bytes: &mut Vec<u8>,
        chosen: &mut Vec<(usize, bool)>,
    ) -> Result<()> {
        for route in std::iter::once(&mut self.first).chain(&mut self.others) {
            if route.custom.is_some() {
                ask_custom_grouping(route, task, &self.source, values, chosen)?;
                continue;
            }
            let (first, names_stream) = (route.first_outlet, route.names_stream);
            let backlog = |target: usize| backlog_nanos(&outlets[first + target]);
            let choose = |target: usize| chosen.push((first + target, names_stream));
            route.router.choose(values, key_bytes, backlog, choose);
        }
        Ok(())
    }

    /// Adds the outlet to the task that a direct emit names.
    pub(super) fn choose_task(
        &self,
        task: &TaskCore,
        target: TaskId,
        chosen: &mut Vec<(usize, bool)>,
    ) -> Result<()> {
        let outlet = self.routes().find_map(|route| route.outlet_to(task, target));
        chosen.push(outlet.ok_or_else(|| {
            let subscribed = self.routes().flat_map(|route| route.targets(task));
            misuse::not_a_subscriber(task, self.id(), target, subscribed)
        })?);
        Ok(())
    }
}

/// Whether [`Stream::check`] would find no fault with any of these values.
#[inline(always)]
pub(super) fn are_fit(values: &[Encoded]) -> bool {
    let bytes: usize = values.iter().map(|value| CELL_BYTES + value.content().len()).sum();
    bytes <= MAX_TUPLE_BYTES && values.iter().all(|value| value.why_unfit().is_none())
}

/// A rough guess at how long a tuple would wait behind what its sender has already sent.
fn backlog_nanos(outlet: &Outlet) -> u64 {
    const SMALLEST_ROW_BYTES: usize = 2 * CELL_BYTES;
    let tuples = (outlet.backlog_bytes() / SMALLEST_ROW_BYTES) as u64;
    tuples.saturating_mul(outlet.channel().receiver().executor().nanos_per_call())
}

fn ask_custom_grouping(
    route: &mut Route,
    task: &TaskCore,
    source: &Arc<Source>,
    values: &[Encoded],
    chosen: &mut Vec<(usize, bool)>,
) -> Result<()> {
    let draft = Draft { stream: None, batch: None, trees: &[], values };
    let tuple =
        Owned::from_draft(&draft, source.clone(), Delivery { target: task.id(), created_ms: 0 });
    let (targets, stream, mut tasks) = (route.targets(task), source.stream.stream_id(), Vec::new());
    if let Some(grouping) = &mut route.custom {
        let asked = grouping.choose_tasks(&tuple, targets, &mut tasks);
        asked.map_err(|failure| misuse::custom_grouping_failed(task, stream, &failure))?;
    }
    for target in tasks {
        let outlet = route.outlet_to(task, target);
        chosen.push(
            outlet.ok_or_else(|| misuse::not_a_subscriber(task, stream, target, targets.iter()))?,
        );
    }
    Ok(())
}
