//! Makes every Rust block in `README.md` and `docs/*.md` a doctest.
//!
//! Rustdoc takes a block with no language for Rust, so mark others as `text` or `sh`.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
