//! Watermarks and batch ends wait for the calls before them.

use std::sync::atomic::Ordering::SeqCst;

use squall::testing::for_each_seed;
use squall::{BasicOutputCollector, BatchBolt, BatchOutputCollector, Component, Config, Failure};
use squall::{Next, Spout, SpoutOutputCollector, TopologyBuilder, Tuple, Watermarks};

use crate::fixtures::*;

#[test]
fn watermarks_neither_overtake_calls_nor_make_them_take_turns() {
    for_each_seed(50, |simulation| {
        let (mut builder, seen) = (TopologyBuilder::new(), Log::new());
        builder
            .set_spout("numbers", Numbers::below(300).every(MS).factory(), 1)
            .watermarks(Watermarks::from_field("n"));
        let service = Service { concurrency: 32, ..Service::taking(scattered) };
        service.clone().down_during(100 * MS..150 * MS).add_to(&mut builder, 1);
        let log = seen.clone();
        let sink = move |input: &Tuple, out: &mut BasicOutputCollector| {
            log.push((input.get::<i64>("n")?, out.watermark().time()));
            Ok(())
        };
        builder.set_fn_bolt("sink", sink, 1).global_grouping("service");
        run(simulation, Config::new(), builder)?;

        let seen = seen.all();
        assert_eq!(seen.len(), 300);
        assert!(seen.iter().all(|(n, watermark)| Some(*n) >= *watermark), "{seen:?}");
        assert!(seen[299].1 > Some(200), "the watermark moves while calls are in flight");
        assert!(service.most_in_flight.load(SeqCst) > 10);
        Ok(())
    });
}

/// Emits batches 1 to 5, of ten numbers each.
struct Tens(u64);

impl Component for Tens {}

impl Spout for Tens {
    type MessageId = ();

    fn next_tuple(&mut self, out: &mut SpoutOutputCollector<()>) -> Result<Next, Failure> {
        self.0 += 1;
        if self.0 > 5 {
            return Ok(Next::Done);
        }
        let mut numbers = (0..10).map(|ones| self.0 as i64 * 10 + ones);
        out.emit_batch(self.0, (), |batch| {
            Ok(numbers.try_for_each(|n| batch.emit((n % KEYS, n)))?)
        })?;
        Ok(Next::More)
    }
}

struct Size(usize, Log<(u64, usize)>);

impl Component for Size {}

impl BatchBolt for Size {
    fn execute(&mut self, _: &Tuple, _: &mut BatchOutputCollector) -> Result<(), Failure> {
        self.0 += 1;
        Ok(())
    }

    fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure> {
        self.1.push((out.batch_id(), self.0));
        Ok(())
    }
}

#[test]
fn a_batch_ends_after_all_of_its_calls() {
    for_each_seed(50, |simulation| {
        let (mut builder, sizes) = (TopologyBuilder::new(), Log::new());
        builder.set_spout("numbers", || Tens(0), 1).output_fields(["key", "n"]);
        Service::taking(scattered).down_during(30 * MS..60 * SECOND).add_to(&mut builder, 2);
        let log = sizes.clone();
        builder.set_batch_bolt("size", move || Size(0, log.clone()), 1).global_grouping("service");
        assert_eq!(run(simulation, Config::new(), builder)?.counts().acked, 5);
        assert_eq!(sizes.sorted(), [1, 2, 3, 4, 5].map(|batch| (batch, 10)));
        Ok(())
    });
}
