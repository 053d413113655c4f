//! Checkpoints that are torn, corrupt or left over, and a directory that cannot be written.

use std::fs;

use squall::ErrorKind;

use crate::fixtures::{Counting, Outcome, Place, assert_mentions, eventually, outcome_of, sorted};

#[test]
fn a_torn_or_corrupt_checkpoint_is_named_and_nothing_runs() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    job.run_up_to(&place, 2, 10);
    let (files, visible) = (place.files(), job.database.visible());
    let last = files.last().unwrap();
    let whole = fs::read(last)?;
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 4;
    for bytes in [&whole[..0], &whole[..20], &whole[..whole.len() - 1], &flipped] {
        fs::write(last, bytes)?;
        let error = place.run(job.builder(2)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::State);
        assert_mentions(error, &[last.to_str().unwrap(), "damaged", "squall.checkpoint.fallback"]);
        assert_eq!((&place.files(), &job.database.visible()), (&files, &visible));
    }
    fs::write(last, whole)?;
    place.run(job.builder(2))?;
    assert_eq!(job.database.visible(), job.expected());
    Ok(())
}

#[test]
fn with_consent_a_run_falls_back_and_repeats_the_output_since() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    // Each of these runs takes only its last checkpoint.
    let config = place.config().with("topology.state.checkpoint.interval.ms", 1_000_000);
    job.source.end_at(10);
    place.run_with(config.clone(), job.builder(2))?;
    let first = job.database.visible();
    job.source.end_at(40);
    place.run_with(config.clone(), job.builder(2))?;
    let mut repeated = job.database.visible();
    first.iter().for_each(|row| drop(repeated.remove(repeated.binary_search(row).unwrap())));
    fs::write(place.files().last().unwrap(), "torn")?;

    let again = Counting { database: job.database.clone(), ..Counting::new() };
    assert!(place.run_with(config.clone(), again.builder(2)).is_err());
    place.run_with(config.with_checkpoint_fallback(), again.builder(2))?;
    assert_eq!(job.database.visible(), sorted([first, repeated.clone(), repeated].concat()));
    Ok(())
}

#[test]
fn a_fallback_never_starts_afresh() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    place.run(job.builder(1))?;
    place.files().iter().try_for_each(|file| fs::write(file, "torn"))?;
    let error = place.run_with(place.config().with_checkpoint_fallback(), job.builder(1));
    assert_mentions(error.unwrap_err(), &["no older checkpoint is whole"]);
    Ok(())
}

#[test]
fn old_checkpoints_and_partial_files_are_pruned_and_other_files_stay() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    job.run_up_to(&place, 2, 10);
    let last = place.files().pop().unwrap();
    let next = last.to_str().unwrap().rsplit('-').next().unwrap().parse::<u64>()? + 1;
    let notes = place.folder().join("notes.txt");
    fs::write(place.folder().join(format!("checkpoint-{next:020}.0a1b.partial")), "SQUALL")?;
    fs::write(&notes, "mine")?;

    job.source.arrive_up_to(20);
    let topology = place.start(job.builder(2));
    eventually(|| topology.counts().checkpoints > 5);
    job.source.arrive_up_to(40);
    outcome_of(&topology)?;
    assert_eq!(job.database.visible(), job.expected());
    let files = place.files();
    assert_eq!(files[3..], [notes]);
    assert!(files[..3].iter().all(|file| file.extension().is_none() && *file > last));
    Ok(())
}

#[test]
fn a_directory_that_cannot_be_made_ends_the_run_before_any_tuple() -> Outcome {
    let (place, job) = (Place::new(), Counting::new());
    // Unlike permissions, a file in the way stops the superuser too.
    let file = place.folder().join("file");
    fs::write(&file, "")?;
    let error = place.run_with(place.config().with_checkpoints(&file), job.builder(1)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::State);
    assert_mentions(error, &["cannot", file.to_str().unwrap()]);
    assert_eq!(place.cluster.topology("job")?.counts().emitted, 0);
    Ok(())
}
