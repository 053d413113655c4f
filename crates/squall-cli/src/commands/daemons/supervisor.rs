//! `squall supervisor`.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::{Args, value_parser};
use squall_cluster::supervisor::{Slots, SupervisorOptions, run_supervisor};

use super::{announce, data_dir};
use crate::CommandError;
use crate::commands::access_options::AccessOptions;

#[derive(Args)]
pub struct Options {
    /// Where it keeps packages, Python environments and logs [default: in ~/.local/state/squall]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,

    /// A slot for each of these ports, such as 6700,6701 or 6700-6715
    #[arg(long, value_name = "PORTS", default_value = "6700-6703", value_delimiter = ',', value_parser = ports)]
    ports: Vec<RangeInclusive<u16>>,

    /// In place of --ports, so many slots whose workers take any free port
    #[arg(long, value_name = "N", conflicts_with = "ports", value_parser = value_parser!(u16).range(1..=1024))]
    slots: Option<u16>,

    /// The name or address that other workers reach this machine by [default: loopback if Nimbus is
    /// there, or else the machine's name]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,

    /// The address that workers listen on [default: that of --advertise, or all if that is a name]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<IpAddr>,

    /// What Python environments are made with
    #[arg(long, value_name = "PATH", default_value = "python3")]
    python: PathBuf,

    /// Let workers listen off loopback without a token and an https:// Nimbus
    #[arg(long)]
    insecure: bool,

    #[command(flatten)]
    access: AccessOptions,
}

pub fn run(options: &Options) -> Result<(), CommandError> {
    let data = data_dir::choose(options.data_dir.as_deref(), "supervisor")?;
    let (access, ports) = (options.access.resolve()?, options.ports.iter().cloned().flatten());
    let settings = SupervisorOptions {
        nimbus: vec![access.urls.clone()],
        token: access.token,
        ca_file: access.ca_file,
        insecure: options.insecure,
        slots: options.slots.map_or_else(|| Slots::Ports(ports.collect()), Slots::Count),
        host: options.advertise.clone(),
        listen: options.listen,
        python: options.python.clone(),
        ..SupervisorOptions::new(&data)
    };
    let slots = match options.slots {
        Some(count) => format!("{count}, on any free ports"),
        None => Vec::from_iter(options.ports.iter().map(show)).join(","),
    };
    Ok(run_supervisor(&settings, |supervisor| {
        data_dir::mark(&data);
        let (id, host) = (supervisor.id(), supervisor.host());
        let facts =
            [("data", data.display().to_string()), ("slots", slots), ("nimbus", access.urls)];
        announce(&format!("Supervisor {id} has its workers listen at {host}"), &facts);
    })?)
}

fn ports(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(0), Ok(_)) => Err("for free ports, give --slots N"),
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a port, or a range such as 6700-6703"),
    }
}

fn show(ports: &RangeInclusive<u16>) -> String {
    match ports.clone().into_inner() {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    }
}
