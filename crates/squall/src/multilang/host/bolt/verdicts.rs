//! What a bolt's child emits, acks and fails.

use smallvec::SmallVec;

use super::ShellBolt;
use crate::component::{Failure, HeldTuple, OutputCollector};
use crate::multilang::protocol::{Emit, FromChild, excerpt};
use crate::tuple::Value;

impl ShellBolt {
    pub(super) fn on_message(&mut self, message: FromChild, out: &mut OutputCollector) {
        match message {
            FromChild::Emit(emit) => self.on_emit(&emit, out),
            FromChild::Ack(id) => self.on_verdict(&id, true, out),
            FromChild::Fail(id) => self.on_verdict(&id, false, out),
            FromChild::Sync(id) => match number_of(&id) {
                Some(number) => self.window.on_read(number.saturating_abs(), self.now),
                None => self.window.on_sync(self.now),
            },
            _ => self.session.complain("sent a message that has no meaning from a running bolt"),
        }
    }

    /// The number of the held tuple that the child named, when it `did` something.
    fn recognise(&mut self, id: &Value, did: &str) -> Option<i64> {
        let number = number_of(id);
        self.window.on_read(number.map_or(0, i64::saturating_abs), self.now);
        match number {
            Some(number) if self.holdings.get(number).is_some() => return Some(number),
            // Ticks and heartbeats fall under this too.
            Some(number)
                if number != 0
                    && self.holdings.may_have_abandoned(number)
                    && self.window.has_read(number.saturating_abs()) => {}
            _ => self.session.complain(&format!(
                "{did} the id {:?}, which is unknown or already settled; that is ignored",
                excerpt(id.to_string().as_bytes())
            )),
        }
        None
    }

    fn on_verdict(&mut self, id: &Value, is_ack: bool, out: &mut OutputCollector) {
        let number = self.recognise(id, if is_ack { "acked" } else { "failed" });
        let Some(holding) = number.and_then(|number| self.holdings.remove(number)) else { return };
        self.flush.on_settled(self.now);
        if is_ack {
            self.session.last_error = None;
        }
        // A child gives its reason, if it has one, as an error just before.
        let reason = || {
            self.session.last_error.clone().unwrap_or_else(|| "its child failed the tuple".into())
        };
        match holding.doom.or_else(|| (!is_ack).then(reason)) {
            Some(reason) => out.fail(holding.tuple, Failure::quiet(reason)),
            None => out.ack(holding.tuple),
        }
    }

    fn on_emit(&mut self, emit: &Emit, out: &mut OutputCollector) {
        let named = emit.anchors.iter().filter(|id| !id.is_null());
        let numbers: SmallVec<[i64; 4]> =
            named.filter_map(|id| self.recognise(id, "anchored to")).collect();
        let held = numbers.iter().filter_map(|number| self.holdings.get(*number));
        let anchors: SmallVec<[&HeldTuple; 4]> = held.map(|holding| &holding.tuple).collect();
        let emitted = self.session.emit(emit, |stream, values| match (emit.direct, &anchors[..]) {
            (Some(task), all) => out.emit_direct(task, stream, all, values).map(|()| Vec::new()),
            (None, all) if emit.wants_tasks => out.emit_with_tasks(stream, all, values),
            (None, [one]) => out.emit_to(stream, one, values).map(|()| Vec::new()),
            (None, all) => out.emit_to(stream, all, values).map(|()| Vec::new()),
        });
        drop(anchors);
        let Err(reason) = emitted else { return };
        let (task, failure) = (&self.session.task, Failure::from(reason.as_str()));
        task.report(&failure);
        match task.deployment().checkpoints() {
            _ if !numbers.is_empty() => {}
            Some(_) => task.roll_back("lost a tuple", &failure),
            None => task.counters().lost.add(1),
        }
        for number in numbers {
            if let Some(holding) = self.holdings.get_mut(number) {
                holding.doom.get_or_insert_with(|| reason.chars().take(1000).collect());
            }
        }
    }
}

fn number_of(id: &Value) -> Option<i64> {
    id.as_i64().or_else(|| id.as_str()?.parse().ok())
}
