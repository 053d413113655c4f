//! Named streams, and what a tuple says about its origin.

use std::time::SystemTime;

use squall::{BasicOutputCollector, Config, GlobalStreamId, Next, TaskId, TopologyBuilder};
use squall::{Tuple, Values, values};

use crate::fixtures::*;

#[test]
fn tuples_keep_their_order_across_streams_of_different_widths() {
    let sent = |n: i64| match n % 7 {
        0 | 3 => ("wide", values![n, "x".repeat(n as usize % 40), 0.5]),
        1 => ("empty", values![]),
        _ => ("default", values![n]),
    };
    let mut builder = TopologyBuilder::new();
    let mixer = spout_fn(move |out| {
        (0..3000).try_for_each(|n| out.emit_to(sent(n).0, sent(n).1, n))?;
        Ok(Next::Done)
    });
    builder
        .set_spout("mixer", mixer, 1)
        .output_stream("wide", ["n", "text", "half"])
        .output_stream("empty", [""; 0]);
    let recorder = |log: Log<(String, Values)>| {
        move |input: &Tuple, _: &mut BasicOutputCollector| {
            log.push((input.source_stream_id().to_owned(), input.values()));
            Ok(())
        }
    };
    let (every, wide) = (Log::default(), Log::default());
    builder
        .set_fn_bolt("every", recorder(every.clone()), 1)
        .global_grouping(("mixer", "wide"))
        .global_grouping("mixer")
        .global_grouping(("mixer", "empty"));
    builder.set_fn_bolt("wide", recorder(wide.clone()), 1).global_grouping(("mixer", "wide"));
    assert_eq!(complete(Config::new().with_queue_bytes(4096), builder).counts().acked, 3000);

    let expected = (0..3000).map(sent).map(|(stream, values)| (stream.to_owned(), values));
    assert_eq!(every.all(), Vec::from_iter(expected.clone()));
    assert_eq!(wide.all(), Vec::from_iter(expected.filter(|(stream, _)| stream == "wide")));
}

#[test]
fn emit_with_tasks_gives_the_receivers_of_every_subscriber() {
    let (mut builder, (receivers, record)) = (TopologyBuilder::new(), Log::pair());
    let spout = spout_fn(move |out| {
        for stream in ["default", "unheard"] {
            let tasks = out.emit_with_tasks(stream, (0,), 0)?;
            record.push(Vec::from_iter(tasks.into_iter().map(TaskId::get)));
        }
        Ok(Next::Done)
    });
    builder.set_spout("spout", spout, 1).output_stream("unheard", ["n"]);
    builder.set_fn_bolt("a", |_, _| Ok(()), 2).all_grouping("spout");
    builder.set_fn_bolt("b", |_, _| Ok(()), 2).global_grouping("spout");
    assert_eq!(complete(Config::new(), builder).counts().executed, 3);
    assert_eq!(receivers.all(), [vec![1, 2, 3], vec![]]);
}

#[test]
fn a_held_tuple_keeps_its_values_and_origin_after_the_run() {
    let (mut builder, held) = (TopologyBuilder::new(), Log::default());
    let spout = spout_fn(|out| {
        out.emit_to("news", ("a headline too long for a cell", 7), 0)?;
        out.emit_to("news", ("brief", 8), None)?;
        Ok(Next::Done)
    });
    builder.set_spout("wire", spout, 1).output_stream("news", ["title", "page"]);
    builder
        .set_bolt("desk", Scripted::handing_to(&held).factory(), 1)
        .shuffle_grouping(("wire", "news"));
    let began = SystemTime::now();
    let run = start(Config::new(), builder);
    held.wait_for(2);
    drop(run);

    let held = held.take();
    let (tracked, untracked) = (&held[0].0, &held[1].0);
    assert_eq!(tracked.values(), values!["a headline too long for a cell", 7]);
    assert_eq!(tracked.select(["page"]).unwrap(), values![7]);
    assert_eq!(tracked.source_global_stream_id(), &GlobalStreamId::new("wire", "news"));
    assert_eq!((tracked.source_component(), tracked.source_stream_id()), ("wire", "news"));
    assert_eq!((tracked.source_task().get(), tracked.target_task().get()), (2, 1));
    assert_eq!((tracked.is_tick(), tracked.batch_id()), (false, None));
    assert!((began - ms(1)..=SystemTime::now()).contains(&tracked.creation_time()));
    assert_eq!(tracked.message_id().anchors().len(), 1);
    assert!(untracked.message_id().is_empty());
}

#[test]
fn rust_tuples_read_back_as_they_were_emitted_and_only_so() {
    let (mut builder, (seen, record)) = (TopologyBuilder::new(), Log::pair());
    let feed = builder.set_feed("feed", ["top", "three", "four"]);
    let read = move |input: &squall::Tuple, _: &mut squall::BasicOutputCollector| {
        let refusals = [
            input.get::<(i64, i64)>("three").unwrap_err(),
            input.get::<(i64, i64, i64, i64)>("three").unwrap_err(),
            input.get::<(i64, i64, String)>("three").unwrap_err(),
        ];
        let top: Vec<(String, i64)> = input.get("top")?;
        let three: (i64, i64, i64) = input.get("three")?;
        let four: (bool, f64, Option<i64>, (i64, i64)) = input.get("four")?;
        record.push((top, three, four, refusals));
        Ok(())
    };
    builder.set_fn_bolt("read", read, 1).shuffle_grouping("feed");
    let sent =
        (vec![("rope".to_owned(), 9), ("tar".to_owned(), 2)], (1, 2, 3), (true, 0.5, None, (4, 5)));
    feed.send(sent.clone()).unwrap();
    feed.close();
    complete(Config::new(), builder);

    let (top, three, four, refusals) = seen.take().remove(0);
    assert_eq!((top, three, four), sent);
    assert_mentions(&refusals[0], &["a list of exactly (an integer, an integer)"]);
}
