//! A Rust bolt as a multilang child, for Storm or for Squall.
//!
//! Name the built program as the command of a shell bolt with the output field `word`.

use squall::{BasicBolt, BasicOutputCollector, Component, Failure, OutputFieldsDeclarer};
use squall::{TopologyBuilder, Tuple};

struct Split;

impl Component for Split {
    fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
        declarer.declare(["word"]);
    }
}

impl BasicBolt for Split {
    fn execute(&mut self, input: &Tuple, out: &mut BasicOutputCollector) -> Result<(), Failure> {
        if !input.is_tick() {
            for word in input.get::<&str>(0)?.split_whitespace() {
                out.emit((word,))?;
            }
        }
        Ok(())
    }
}

fn main() -> squall::Result<()> {
    let mut components = TopologyBuilder::new();
    components.set_basic_bolt("split", || Split, 1);
    squall::multilang::serve(components)
}
