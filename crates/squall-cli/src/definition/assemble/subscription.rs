//! Checking one input against the streams that its source has.

use std::collections::{BTreeMap, HashMap};

use squall::{DEAD_LETTER_STREAM, Fields, GlobalStreamId, Grouping};

use crate::definition::Diagnostics;
use crate::definition::model::Input;
use crate::suggest::hint;
use crate::yaml::Problem;

/// What a component emits.
pub struct Outputs {
    pub streams: BTreeMap<String, Stream>,
    pub is_command: bool,
}

pub struct Stream {
    pub fields: Fields,
    pub is_direct: bool,
}

pub struct Subscription {
    pub stream: GlobalStreamId,
    pub fields: Fields,
    pub grouping: Option<Grouping>,
}

/// `None` if it is wrong, or if its source is.
pub fn check(
    input: &Input,
    outputs: &HashMap<String, Outputs>,
    diagnostics: &mut Diagnostics,
) -> Option<Subscription> {
    let source = outputs.get(&input.from.value)?;
    let stream = diagnostics.keep(
        source.streams.get(&input.stream.value).ok_or_else(|| no_such_stream(input, source)),
    )?;
    let id = GlobalStreamId::new(&input.from.value, &input.stream.value);
    let at = input.grouping.as_ref().map_or(input.from.at, |grouping| grouping.at);
    let before = diagnostics.error_count();
    let mut grouping = input.grouping.as_ref().map(|grouping| grouping.value.clone());
    match (&mut grouping, stream.is_direct) {
        (Some(Grouping::Direct), true) => {}
        (Some(Grouping::Direct), false) => diagnostics.error(at.problem(format!(
            "a direct grouping needs a sender that names the task, which {:?} does not",
            input.from.value
        ))),
        (_, true) => diagnostics.error(at.problem(format!(
            "another bolt takes {id} by a direct grouping, so this one must too"
        ))),
        // Without fields, Storm's class takes the first value.
        (Some(Grouping::PartialKey(key)), _) if key.is_empty() => {
            *key = Fields::new(stream.fields.get(0))
        }
        (Some(Grouping::Fields(key) | Grouping::PartialKey(key)), _) => {
            for (field, at) in key.iter().zip(&input.field_places) {
                if !stream.fields.contains(field) {
                    let hint = hint(field, stream.fields.iter());
                    diagnostics.error(at.problem(format!("{id} has no field {field:?}; {hint}")));
                }
            }
        }
        _ => {}
    }
    (diagnostics.error_count() == before).then(|| Subscription {
        stream: id,
        fields: stream.fields.clone(),
        grouping,
    })
}

fn no_such_stream(input: &Input, source: &Outputs) -> Problem {
    let (from, stream) = (&input.from.value, &input.stream.value);
    let fix = if stream == DEAD_LETTER_STREAM && source.is_command {
        "a command has dead letters only if it is a spout with \"retries\"".to_owned()
    } else if source.streams.is_empty() && source.is_command {
        "it declares none, so say what it emits with \"fields\"".to_owned()
    } else {
        hint(stream, source.streams.keys().map(String::as_str))
    };
    input.stream.at.problem(format!("{from:?} has no stream {stream:?}; {fix}"))
}
