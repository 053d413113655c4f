//! A virtual environment with Storm's Python clients, unchanged from PyPI.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use squall::Failure;

const PACKAGES: [&str; 2] = ["pystorm==3.1.4", "streamparse==5.0.1"];

/// The environment's `bin` folder. It is installed under `target` at first use.
pub(crate) fn environment() -> Result<PathBuf, Failure> {
    let root = super::servers_directory().join("python");
    // Written last, so that an install that was cut short is done again.
    let (bin, stamp, wanted) = (root.join("bin"), root.join("installed"), PACKAGES.join(" "));
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(bin);
    }
    println!("installing {wanted} in {}", root.display());
    run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&root))?;
    let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];
    run(Command::new(bin.join("python")).args(install).args(PACKAGES))?;
    fs::write(stamp, wanted)?;
    Ok(bin)
}

fn run(command: &mut Command) -> Result<(), Failure> {
    let why = match command.status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    Err(format!("{command:?} failed ({why}); it needs Python 3 with venv and pip").into())
}
