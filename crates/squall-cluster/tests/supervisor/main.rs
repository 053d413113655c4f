//! Packages and the supervisor, with real worker processes and orders that each test gives.

mod caching;
mod describing;
mod fixtures;
mod own_process;
mod packing;
mod platforms;
mod python;
mod recovery;
mod unpacking;
mod with_nimbus;
mod workers;
