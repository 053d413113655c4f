//! Which component feeds which, and the order to declare them in.

use std::collections::{HashMap, HashSet};

use squall::Config;

use crate::definition::Diagnostics;
use crate::definition::model::{Code, Component, Definition, Input, Located, Role};
use crate::suggest::hint;

const TICK_KEYS: [&str; 2] = ["topology.tick.tuple.freq.secs", "topology.tick.tuple.freq.ms"];

/// Gives each of Flux's streams to its bolt, and checks that both ends of every input exist.
pub fn connect(definition: &mut Definition, config: &Config, diagnostics: &mut Diagnostics) {
    let components = &mut definition.components;
    let ids = Vec::from_iter(components.iter().map(|component| component.id.value.clone()));
    let positions: HashMap<&str, usize> = ids.iter().map(String::as_str).zip(0..).collect();
    let find = |id: &Located<String>| {
        positions.get(id.value.as_str()).copied().ok_or_else(|| {
            let hint = hint(&id.value, ids.iter().map(String::as_str));
            id.at.problem(format!("there is no spout or bolt {:?}; {hint}", id.value))
        })
    };
    for (to, input) in definition.streams.drain(..) {
        match diagnostics.keep(find(&to)).map(|position| &mut components[position]) {
            Some(bolt) if bolt.role == Role::Bolt => bolt.inputs.push(input),
            Some(_) => diagnostics
                .error(to.at.problem(format!("{:?} is a spout, which takes no input", to.value))),
            None => _ = diagnostics.keep(find(&input.from)),
        }
    }
    // After an error, a bolt may have no input only because its stream could not be read.
    let is_complete = diagnostics.error_count() == 0;
    for bolt in components.iter_mut() {
        for input in &bolt.inputs {
            diagnostics.keep(find(&input.from));
        }
        drop_repeats(&mut bolt.inputs, diagnostics);
    }
    let sources: HashSet<String> = components
        .iter()
        .flat_map(|bolt| &bolt.inputs)
        .map(|input| input.from.value.clone())
        .collect();
    components.retain(|bolt| {
        let ticks = |key: &&str| bolt.config.contains_key(*key) || config.get(key).is_some();
        let runs_on_ticks =
            matches!(bolt.code, Code::Shell(_)) && !bolt.is_flux && TICK_KEYS.iter().any(ticks);
        if bolt.role == Role::Spout || !bolt.inputs.is_empty() || runs_on_ticks || !is_complete {
            return true;
        }
        let id = &bolt.id.value;
        let is_left_out = bolt.is_flux && !sources.contains(id);
        if is_left_out {
            diagnostics.warn(
                bolt.id
                    .at
                    .problem(format!("no stream goes to {id:?}, so as in Flux it is left out")),
            );
        } else {
            let fix = "give it \"from:\", or an entry in \"streams\"";
            diagnostics.error(bolt.id.at.problem(format!("{id:?} has no input; {fix}")));
        }
        !is_left_out
    });
}

/// The last subscription to a stream holds, as in Storm.
fn drop_repeats(inputs: &mut Vec<Input>, diagnostics: &mut Diagnostics) {
    let mut last = HashMap::new();
    inputs.reverse();
    inputs.retain(|input| {
        let grouping = input.grouping.as_ref().map(|grouping| grouping.value.clone());
        let stream = (input.from.value.clone(), input.stream.value.clone());
        let Some((later, at)) = last.get(&stream) else {
            return last.insert(stream, (grouping, input.from.at)).is_none();
        };
        if *later != grouping {
            let place = diagnostics.name(*at);
            diagnostics.warn(input.from.at.problem(format!(
                "a bolt takes a stream once, so the grouping at {place} replaces this one"
            )));
        }
        false
    });
    inputs.reverse();
}

/// Puts each built-in step after the steps that feed it, since its fields follow from theirs.
/// Sources come first, and the other bolts last.
pub fn in_order(components: Vec<Component>, diagnostics: &mut Diagnostics) -> Vec<Component> {
    let is_step = |component: &Component| matches!(component.code, Code::Step(_));
    let (mut ordered, bolts): (Vec<_>, Vec<_>) =
        components.into_iter().partition(|c| c.role == Role::Spout);
    let (steps, others): (Vec<_>, Vec<_>) = bolts.into_iter().partition(is_step);

    let positions: HashMap<String, usize> =
        steps.iter().map(|step| step.id.value.clone()).zip(0..).collect();
    let (mut waits, mut feeds) = (vec![0_usize; steps.len()], vec![Vec::new(); steps.len()]);
    for (position, step) in steps.iter().enumerate() {
        for from in step.inputs.iter().filter_map(|input| positions.get(&input.from.value)) {
            waits[position] += 1;
            feeds[*from].push(position);
        }
    }
    let mut ready = Vec::from_iter((0..steps.len()).filter(|position| waits[*position] == 0));
    let mut steps = Vec::from_iter(steps.into_iter().map(Some));
    while let Some(position) = ready.pop() {
        ordered.extend(steps[position].take());
        for next in &feeds[position] {
            waits[*next] -= 1;
            ready.extend((waits[*next] == 0).then_some(*next));
        }
    }
    if let Some(Component { id, .. }) = steps.iter().flatten().next() {
        diagnostics.error(id.at.problem(format!(
            "the fields of {:?} cannot be worked out, since built-in bolts feed it in a cycle; a \
             cycle needs a command in it",
            id.value
        )));
    }
    ordered.extend(others);
    ordered
}
