//! Instructions for each word of the benchmark's word count. Unlike time, they are the same on a
//! busy machine, so CI can hold them to a budget.
//!
//! `cargo instructions` checks the budgets, and `cargo instructions scaling` that cost grows in step
//! with the work.

mod cases;
#[allow(dead_code, reason = "the benchmark uses the rest")]
#[path = "../../src/bench/tally.rs"]
mod tally;
#[allow(dead_code, reason = "the benchmark uses the rest")]
#[path = "../../src/bench/text.rs"]
mod text;
#[allow(dead_code, reason = "the benchmark uses the rest")]
#[path = "../../src/bench/wordcount.rs"]
mod wordcount;

use std::process::{Command, ExitCode};

use cases::{COUNTED, Case};
use squall::Failure;
use wordcount::Map;

/// About 5% above what was last measured, on x86-64. Lower them after a gain.
const BUDGETS: [(Case, f64); 3] = [
    (Case::named("HashMap, unacked"), 676.0),
    (Case { acked: true, ..Case::named("HashMap, acked") }, 783.0),
    (Case { acked: true, map: Map::Keyed, ..Case::named("KeyedMap, acked") }, 708.0),
];

const SCALED: Case = Case { acked: true, map: Map::Keyed, ..Case::named("") };

/// Each has ten times as much of something on its right.
const PAIRS: [[Case; 2]; 4] = [
    [
        Case { name: "420,000 words", words: 420_000, ..SCALED },
        Case { name: "4,200,000 words", words: 4_200_000, ..SCALED },
    ],
    [
        Case { name: "10,000 keys, each ten times", keys: Some(10_000), words: 100_000, ..SCALED },
        Case { name: "100,000 keys", keys: Some(100_000), words: 1_000_000, ..SCALED },
    ],
    [
        Case { name: "2 tasks for each bolt", ..SCALED },
        Case { name: "20 tasks", tasks: 20, ..SCALED },
    ],
    [
        Case { name: "4 components", ..SCALED },
        Case { name: "40 components, for every 3 bolts", relays: 36, ..SCALED },
    ],
];

/// The most that a word may cost at ten times the size, against its cost before.
const MOST_GROWTH: f64 = 1.5;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let passed = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => check_budgets(),
        ["scaling"] => check_scaling(),
        ["case", name] => run_case(name),
        _ => Err("usage: cargo instructions [scaling]".into()),
    };
    match passed.inspect_err(|failure| eprintln!("error: {failure}")) {
        Ok(true) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn check_budgets() -> Result<bool, Failure> {
    let mut passed = true;
    for (case, budget) in BUDGETS {
        let cost = cost_of(&case)?;
        let verdict = match cost <= budget {
            _ if !cfg!(target_arch = "x86_64") => "NOT CHECKED on this processor",
            true => "met",
            false => "MISSED",
        };
        println!("{:<20} {cost:>5.0} instructions a word   at most {budget}: {verdict}", case.name);
        passed &= verdict != "MISSED";
    }
    Ok(passed)
}

fn check_scaling() -> Result<bool, Failure> {
    let for_three_bolts = |case: &Case| cost_of(case).map(|it| it * 3.0 / (3 + case.relays) as f64);
    let mut passed = true;
    for [small, large] in PAIRS {
        let (before, after) = (for_three_bolts(&small)?, for_three_bolts(&large)?);
        let is_met = after / before <= MOST_GROWTH;
        print!("{:<28} {before:>5.0}   {:<33} {after:>5.0}   ", small.name, large.name);
        println!("at most {MOST_GROWTH} times: {}", if is_met { "met" } else { "MISSED" });
        passed &= is_met;
    }
    Ok(passed)
}

fn run_case(name: &str) -> Result<bool, Failure> {
    let mut all = BUDGETS.iter().map(|(case, _)| case).chain(PAIRS.as_flattened());
    println!("{}", all.find(|case| case.name == name).ok_or("there is no such case")?.run()?);
    Ok(true)
}

/// Leaves callgrind's profile beside this program, for `callgrind_annotate`.
fn cost_of(case: &Case) -> Result<f64, Failure> {
    let program = std::env::current_exe()?;
    let profile = format!("callgrind.{}", case.name.replace(", ", "-").replace(' ', "-"));
    let profile = program.with_file_name(profile);
    let output = Command::new("valgrind")
        .args(["--quiet", "--tool=callgrind", &format!("--toggle-collect={COUNTED}")])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(&program)
        .args(["case", case.name])
        .output()
        .map_err(|error| format!("cannot run valgrind: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned().into());
    }
    let words: f64 = String::from_utf8_lossy(&output.stdout).trim().parse()?;
    let profile = std::fs::read_to_string(profile)?;
    let total = profile.lines().find_map(|line| line.strip_prefix("summary: ")?.parse().ok());
    Ok(total.filter(|total: &f64| *total > words).ok_or("callgrind counted nothing")? / words)
}
