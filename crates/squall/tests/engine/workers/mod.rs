//! What only several workers can show. `SQUALL_TEST_WORKERS=2` runs the other scenarios in them too.

mod ledger;
mod links;
mod restarts;
