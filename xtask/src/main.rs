//! Tasks for developing Squall.

fn main() {}
