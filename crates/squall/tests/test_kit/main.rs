//! Tests of what `squall::testing` gives to users.

#[cfg(feature = "tokio")]
mod async_tester;
mod bolt_tester;
mod simulation;
