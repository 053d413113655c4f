//! The acked word count in two worker processes, against one, on the same cores.

use std::path::Path;
use std::process::Command;

use squall::internal::Fleet;
use squall::{Config, Failure};

use super::report::{Report, Target, percentile};
use super::text::Text;
use super::wordcount::{self, Map};
use super::{Options, scratch_directory};

pub(super) fn measure(text: &Text, options: &Options, report: &mut Report) -> Result<(), Failure> {
    let expected = format!("{:?}", wordcount::plain_loop(text, text.lines_for(options.words)));
    let directory = scratch_directory()?;
    let seconds_in =
        |workers: usize| -> Result<f64, Failure> {
            let (mut command, result) =
                (Command::new(std::env::current_exe()?), directory.path().join("result"));
            command.arg("bench").args(options.workload()).arg("--count-into").arg(&result);
            let completion = Fleet::new(command, workers, Config::new())?.wait(None, |_| ())?;
            let written = std::fs::read_to_string(&result)?;
            std::fs::remove_file(result)?;
            match written.split_once(' ') {
                Some((seconds, sum)) if sum == expected && completion.is_exact() => {
                    Ok(seconds.parse()?)
                }
                _ => Err(format!("{workers} workers gave {written}, not {expected}: {completion}")
                    .into()),
            }
        };
    let ratios = (0..options.rounds).map(|_| Ok(seconds_in(1)? / seconds_in(2)?));
    let ratios = ratios.collect::<Result<Vec<_>, Failure>>()?;
    report.add("two workers, against one", percentile(ratios, 0.5), Target::AtLeast(0.5));
    Ok(())
}

/// Runs as a worker. The one that has the sink writes its time and checksum to `result`.
pub(super) fn count(text: &Text, words: u64, result: &Path) -> Result<(), Failure> {
    let mut builder = wordcount::counting(text, text.lines_for(words), Map::Keyed);
    let checksum = wordcount::add_sink(&mut builder);
    let seconds =
        squall::run("bench", Config::new(), builder.create_topology()?)?.elapsed().as_secs_f64();
    let checksum = *checksum.lock().map_err(|_| "the result's lock is poisoned")?;
    if checksum.outputs > 0 {
        std::fs::write(result, format!("{seconds} {checksum:?}"))?;
    }
    Ok(())
}
