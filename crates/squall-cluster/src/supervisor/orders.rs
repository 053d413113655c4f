//! Asks Nimbus for orders, and hands them to the slots.

use std::time::{Duration, Instant};

use super::Shared;
use crate::protocol::{Orders, Poll, TERM_MEMORY, VERSION};
use crate::store::Term;

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Returns once the supervisor is stopping, and the poll under way has ended.
pub(super) fn follow(shared: &Shared) {
    let mut poll = Poll { protocol: VERSION, node: shared.node.id.clone(), seen: None };
    let (mut newest, mut trouble) = (None::<(Term, Instant)>, None);
    let mut has_just_failed = false;
    while !shared.is_stopping() {
        let answer = shared.link.poll(&poll).map_err(|error| error.to_string());
        let answer = answer.and_then(|orders| match (orders, newest) {
            (Some(orders), Some((term, at)))
                if orders.term < term && at.elapsed() < TERM_MEMORY =>
            {
                Err("its orders are from a master that has been deposed".to_owned())
            }
            (orders, _) => Ok(orders),
        });
        match answer {
            Ok(orders) => {
                has_just_failed = false;
                if trouble.take().is_some() {
                    tracing::info!("Nimbus answers again");
                }
                // An answer with no orders confirms those that were seen.
                let term =
                    orders.as_ref().map(|orders| orders.term).or(newest.map(|(term, _)| term));
                newest = term.map(|term| (term, Instant::now()));
                if let Some(orders) = orders.filter(|_| !shared.is_stopping()) {
                    hand_out(shared, &orders);
                    poll.seen = Some(orders.tag);
                }
            }
            Err(_) if shared.is_stopping() => {}
            // One failure says little: a signal to this process is enough to break off a poll.
            Err(_) if !std::mem::replace(&mut has_just_failed, true) => {
                std::thread::sleep(RETRY_PAUSE);
            }
            Err(why) => {
                if trouble.as_ref() != Some(&why) {
                    tracing::warn!("keeping to the last orders until Nimbus answers: {why}");
                    shared.slots.values().for_each(|slot| slot.resume());
                }
                trouble = Some(why);
                std::thread::sleep(RETRY_PAUSE);
            }
        }
    }
}

fn hand_out(shared: &Shared, orders: &Orders) {
    for (number, slot) in &shared.slots {
        let mut here =
            orders.workers.iter().filter(|w| w.slot.as_ref().is_some_and(|s| s.number == *number));
        slot.want(here.next().cloned());
    }
    if let Some(jobs) = &mut *shared.jobs.lock() {
        jobs.want(&orders.jobs);
    }
}
