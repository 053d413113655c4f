//! Sources of tables that tasks look things up in.

use super::{Component, Failure, Next};
use crate::state::TableWriter;

/// The source of a table, such as prices or rules, that every subscribing task can read.
///
/// The fields that it declares for its default stream are the table's columns. A task
/// [subscribes](crate::BoltDeclarer::subscribe_state) to it and gets the table from
/// [`TopologyContext::table`](crate::TopologyContext::table).
///
/// No subscriber starts until the table is loaded, which is when `next_rows` first says anything
/// but [`Next::More`]. The table is not stored: after a restart or a rollback, a new instance
/// loads it again from nothing. A state spout does not keep a topology from completing.
///
/// ```
/// use squall::{Component, Failure, Next, OutputFieldsDeclarer, StateSpout, TableWriter};
///
/// struct Prices;
///
/// impl Component for Prices {
///     fn declare_output_fields(declarer: &mut OutputFieldsDeclarer) {
///         declarer.declare(["cents"]);
///     }
/// }
///
/// impl StateSpout for Prices {
///     fn next_rows(&mut self, table: &mut TableWriter) -> Result<Next, Failure> {
///         table.set("rope", (1250,))?;
///         table.set("tar", (300,))?;
///         Ok(Next::Done)
///     }
/// }
/// ```
pub trait StateSpout: Component + Send + 'static {
    /// Sets and removes any number of rows, and says when to call again. It may block. Errors are
    /// treated as those of [`Spout::next_tuple`](super::Spout::next_tuple).
    fn next_rows(&mut self, table: &mut TableWriter) -> Result<Next, Failure>;

    /// Runs last: after [`Next::Done`], or when the topology ends.
    fn close(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}
