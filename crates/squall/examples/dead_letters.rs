//! Retries with dead letters: a record that can never be parsed is set aside, and the rest go on.

use std::sync::mpsc;

use squall::{BasicOutputCollector, Config, DEAD_LETTER_STREAM, Failure, Retries};
use squall::{TopologyBuilder, Tuple};

/// Gives the sum of the amounts that parse, and a line for each dead letter.
fn add_up(amounts: &[&str]) -> Result<(i64, Vec<String>), Failure> {
    let ((parsed, numbers), (buried, letters)) = (mpsc::channel(), mpsc::channel());
    let parse = move |input: &Tuple, _: &mut BasicOutputCollector| {
        Ok(parsed.send(input.get::<&str>("amount")?.parse::<i64>()?)?)
    };
    let set_aside = move |letter: &Tuple, _: &mut BasicOutputCollector| {
        let (values, attempts) =
            (letter.get::<Vec<String>>("values")?, letter.get::<u64>("attempts")?);
        let error = letter.get::<&str>("error")?;
        Ok(buried.send(format!("{values:?} failed {attempts} times: {error}"))?)
    };

    let mut builder = TopologyBuilder::new();
    let feed =
        builder.set_feed_with("amounts", ["amount"], |spout| spout.retries(Retries::up_to(2)));
    builder.set_fn_bolt("parse", parse, 2).shuffle_grouping("amounts");
    builder
        .set_fn_bolt("set_aside", set_aside, 1)
        .shuffle_grouping(("amounts", DEAD_LETTER_STREAM));

    for amount in amounts {
        feed.send((*amount,))?;
    }
    feed.close();
    squall::run("amounts", Config::new(), builder.create_topology()?)?;
    Ok((numbers.try_iter().sum(), letters.try_iter().collect()))
}

const AMOUNTS: [&str; 4] = ["12", "30", "seven", "58"];

fn main() -> Result<(), Failure> {
    let (sum, letters) = add_up(&AMOUNTS)?;
    println!("sum: {sum}");
    letters.iter().for_each(|letter| println!("dead letter: {letter}"));
    Ok(())
}

#[test]
fn the_bad_record_is_set_aside_with_its_cause() {
    let letter = r#"["seven"] failed 3 times: invalid digit found in string"#;
    assert_eq!(add_up(&AMOUNTS).unwrap(), (100, vec![letter.to_owned()]));
}
