//! Prices orders from a table that a state spout keeps.
//!
//! Run it with `cargo run -p squall --example prices`.

use std::sync::mpsc::{self, Sender};

use squall::{BasicBolt, BasicOutputCollector, Component, Config, Failure, Next};
use squall::{OutputFieldsDeclarer, StateSpout, Table, TableWriter, TopologyBuilder};
use squall::{TopologyContext, Tuple};

/// Stands in for a database: a real one would go on to poll for changes with `Next::After`.
struct Catalogue;

impl Component for Catalogue {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["cents"]);
    }
}

impl StateSpout for Catalogue {
    fn next_rows(&mut self, table: &mut TableWriter) -> Result<Next, Failure> {
        for (item, cents) in [("rope", 1250), ("tar", 300), ("canvas", 4800)] {
            table.set(item, (cents,))?;
        }
        Ok(Next::Done)
    }
}

struct Price {
    prices: Table,
    totals: Sender<i64>,
}

impl Component for Price {}

impl BasicBolt for Price {
    fn execute(&mut self, order: &Tuple, _: &mut BasicOutputCollector) -> Result<(), Failure> {
        let item: &str = order.get("item")?;
        let row = self.prices.get(item).ok_or_else(|| format!("{item} has no price"))?;
        Ok(self.totals.send(row.get::<i64>("cents")? * order.get::<i64>("quantity")?)?)
    }
}

fn takings() -> Result<i64, Failure> {
    let (totals, results) = mpsc::channel();
    let price = move |context: &TopologyContext| {
        Ok(Price { prices: context.table("prices")?, totals: totals.clone() })
    };

    let mut builder = TopologyBuilder::new();
    builder.set_state_spout("prices", || Catalogue);
    let orders = builder.set_feed("orders", ["item", "quantity"]);
    builder.set_basic_bolt("price", price, 2).shuffle_grouping("orders").subscribe_state("prices");

    for order in [("rope", 2), ("tar", 5), ("canvas", 1)] {
        orders.send(order)?;
    }
    orders.close();
    squall::run("chandlery", Config::new(), builder.create_topology()?)?;
    Ok(results.try_iter().sum())
}

fn main() -> Result<(), Failure> {
    println!("the orders come to {} cents", takings()?);
    Ok(())
}

#[test]
fn every_order_is_priced() {
    assert_eq!(takings().unwrap(), 2 * 1250 + 5 * 300 + 4800);
}
