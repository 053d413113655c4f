//! What the sinks must have seen, worked out from how much each source emitted.
//!
//! It follows from totals by formula, and shares no counting code with any contender.

use std::collections::HashMap;

use super::events;
use super::workload::{Input, Workload};
use crate::bench::tally::Checksum;

/// The units of a string in which a contender takes a word's length and ends.
#[derive(Clone, Copy)]
pub(super) enum Units {
    Utf8,
    Utf16,
}

pub(super) fn expected(
    workload: Workload,
    input: &Input,
    units: Units,
    emitted: &[u64],
) -> Checksum {
    match workload {
        Workload::Null => total(emitted.iter().map(|&n| (n, triangle(n.saturating_sub(1))))),
        Workload::Window => total(emitted.iter().map(|events| {
            let closed = events / events::PER_WINDOW;
            let terms =
                (0..events::PER_WINDOW).map(|it| (events::key(it) + 1) * events::amount(it));
            (closed * events::PER_WINDOW, terms.sum::<u64>().wrapping_mul(triangle(closed)))
        })),
        _ => running_counts(input, units, emitted),
    }
}

/// A word that comes `n` times gives the counts 1 to `n`.
fn running_counts(input: &Input, units: Units, emitted: &[u64]) -> Checksum {
    let (mut totals, lines) = (HashMap::<&str, u64>::new(), input.words.len() as u64);
    for (at, words) in (0..).zip(&input.words) {
        let times: u64 = emitted.iter().map(|n| n / lines + u64::from(at < n % lines)).sum();
        words.iter().for_each(|word| *totals.entry(word).or_default() += times);
    }
    total(totals.into_iter().map(|(word, n)| {
        let units: Vec<u64> = match units {
            Units::Utf8 => word.bytes().map(u64::from).collect(),
            Units::Utf16 => word.encode_utf16().map(u64::from).collect(),
        };
        let mark = (units.len() as u64) << 16 | units[0] << 8 | units[units.len() - 1];
        (n, mark.wrapping_mul(triangle(n)))
    }))
}

/// Of pairs of outputs and sums.
pub(super) fn total(parts: impl Iterator<Item = (u64, u64)>) -> Checksum {
    parts.fold(Checksum::default(), |all, (outputs, sum)| Checksum {
        outputs: all.outputs + outputs,
        sum: all.sum.wrapping_add(sum),
    })
}

fn triangle(n: u64) -> u64 {
    (u128::from(n) * u128::from(n + 1) / 2) as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::text::Text;
    use crate::bench::wordcount::plain_loop;

    #[test]
    fn the_formula_agrees_with_counting_and_notices_one_line() {
        let text = Text { lines: &["the sea — the sea", "", "a café"], words: 7 };
        let answer = |lines| expected(Workload::Acked, &Input::of_text(&text), Units::Utf8, lines);
        assert_eq!(answer(&[9, 4]), plain_loop(&text, 13));
        assert_ne!(answer(&[9, 3]), plain_loop(&text, 13));
    }
}
