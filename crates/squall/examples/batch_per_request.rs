//! A batch for each request: three tasks price a basket's items, and one adds up their parts.

use std::sync::mpsc::{self, Sender};

use squall::{BatchBolt, BatchOutputCollector, Component, Config, Failure, LocalCluster};
use squall::{TopologyBuilder, Tuple};

/// The cost of the items that one task gets of one request.
#[derive(Default)]
struct Subtotal(i64);

impl Component for Subtotal {}

impl BatchBolt for Subtotal {
    fn execute(&mut self, item: &Tuple, _: &mut BatchOutputCollector) -> Result<(), Failure> {
        self.0 += item.get::<i64>("cents")? * item.get::<i64>("quantity")?;
        Ok(())
    }

    fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure> {
        Ok(out.emit((self.0,))?)
    }
}

struct Answer {
    cents: i64,
    answers: Sender<(u64, i64)>,
}

impl Component for Answer {}

impl BatchBolt for Answer {
    fn execute(&mut self, part: &Tuple, _: &mut BatchOutputCollector) -> Result<(), Failure> {
        self.cents += part.get::<i64>("cents")?;
        Ok(())
    }

    fn finish_batch(&mut self, out: &mut BatchOutputCollector) -> Result<(), Failure> {
        Ok(self.answers.send((out.batch_id(), self.cents))?)
    }
}

fn price(baskets: &[&[(i64, i64)]]) -> Result<Vec<(u64, i64)>, Failure> {
    let (answers, answered) = mpsc::channel();
    let mut builder = TopologyBuilder::new();
    let requests = builder.set_feed("items", ["cents", "quantity"]);
    builder
        .set_batch_bolt("subtotal", Subtotal::default, 3)
        .output_fields(["cents"])
        .shuffle_grouping("items");
    builder
        .set_batch_bolt("answer", move || Answer { cents: 0, answers: answers.clone() }, 1)
        .global_grouping("subtotal");

    let cluster = LocalCluster::new()?;
    cluster.submit("baskets", Config::new(), builder.create_topology()?)?;
    for (request, basket) in (1..).zip(baskets) {
        requests.send_batch(request, basket.iter().copied())?.wait()?;
    }
    cluster.shutdown()?;
    Ok(answered.try_iter().collect())
}

const BASKETS: [&[(i64, i64)]; 3] = [&[(250, 2), (99, 1), (1200, 1), (5, 40)], &[], &[(75, 4)]];

fn main() -> Result<(), Failure> {
    for (request, cents) in price(&BASKETS)? {
        println!("request {request}: {cents} cents");
    }
    Ok(())
}

#[test]
fn each_request_gets_one_answer_even_an_empty_one() {
    assert_eq!(price(&BASKETS).unwrap(), [(1, 1999), (2, 0), (3, 300)]);
}
