//! Storm's and JStorm's real clients. `cargo xtask integration thrift` runs these.

mod java;
mod streamparse;

fn provided(variable: &str) -> String {
    std::env::var(variable).expect("run cargo xtask integration thrift")
}
