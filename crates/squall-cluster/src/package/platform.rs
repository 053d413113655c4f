//! Which machines an executable runs on, from the header of its ELF, Mach-O or PE file.

use std::fmt;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use squall::internal::PackageError;

/// How much of an executable tells all that is needed here.
pub(super) const HEADER_BYTES: u64 = 4096;

/// An operating system and a CPU, under the names of Rust's `std::env::consts`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Platform {
    /// Such as `linux`.
    pub os: String,
    /// Such as `x86_64`.
    pub arch: String,
}

impl Platform {
    /// This machine's.
    pub fn here() -> Self {
        Self::new(std::env::consts::OS, std::env::consts::ARCH)
    }

    /// Any other.
    pub fn new(os: &str, arch: &str) -> Self {
        Self { os: os.to_owned(), arch: arch.to_owned() }
    }

    /// For Linux it is the static one, which runs whatever C library the machine has.
    pub(crate) fn rust_target(&self) -> String {
        match (self.os.as_str(), self.arch.as_str()) {
            ("linux", "x86") => "i686-unknown-linux-musl".to_owned(),
            ("linux", "arm") => "armv7-unknown-linux-musleabihf".to_owned(),
            ("linux", "riscv64") => "riscv64gc-unknown-linux-musl".to_owned(),
            ("linux", "powerpc64") => "powerpc64le-unknown-linux-musl".to_owned(),
            ("linux", arch) => format!("{arch}-unknown-linux-musl"),
            ("macos", arch) => format!("{arch}-apple-darwin"),
            (os, arch) => format!("{arch}-unknown-{os}"),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let os = match self.os.as_str() {
            "linux" => "Linux",
            "macos" => "macOS",
            "windows" => "Windows",
            "freebsd" => "FreeBSD",
            other => other,
        };
        write!(f, "{os} on {}", self.arch)
    }
}

/// None for a script, and several for a universal Mach-O file.
pub(super) fn of_executable(path: &str, start: &[u8]) -> Result<Vec<Platform>, PackageError> {
    let refuse = |why: &str| Err(PackageError(format!("{path} {why}")));
    let platforms = match start {
        [b'#', b'!', ..] => {
            let line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
            return match line.ends_with(b"\r") {
                true => refuse("has Windows line ends, so its #! line fails; save it with LF"),
                false => Ok(Vec::new()),
            };
        }
        [b'P', b'K', 3, 4, ..] => return refuse("is a zip or jar file, and Squall runs no Java"),
        [0x7f, b'E', b'L', b'F', ..] => elf(start).map(|platform| vec![platform]),
        [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] => little(start, 4, 4).map(|cpu| vec![mach_o(cpu)]),
        // Java's classes start the same, but go on with a version of 45 or more.
        [0xca, 0xfe, 0xba, wide @ (0xbe | 0xbf), 0, 0, 0, count @ 1..20, ..] => {
            let step = if *wide == 0xbf { 32 } else { 20 };
            (0..usize::from(*count)).map(|n| big(start, 8 + n * step, 4).map(mach_o)).collect()
        }
        [b'M', b'Z', ..] => pe(start).map(|platform| vec![platform]),
        _ => None,
    };
    let neither = "is neither an executable nor a script that starts with #!";
    platforms.map_or_else(|| refuse(neither), Ok)
}

pub(super) fn mismatch(path: &str, built: &[Platform], available: &[Platform]) -> PackageError {
    let list = |platforms: &[Platform]| {
        let names: std::collections::BTreeSet<_> =
            platforms.iter().map(Platform::to_string).collect();
        Vec::from_iter(names).join(" and ")
    };
    let target = available.first().map(Platform::rust_target).unwrap_or_default();
    PackageError(format!(
        "{path} is built for {}, but the cluster runs {}; after `rustup target add {target}`, build \
         it with `cargo build --release --target {target}`",
        list(built),
        list(available),
    ))
}

/// The program that the system needs to start `file`: its loader, or a script's interpreter.
pub(crate) fn loader_of(file: &Path) -> Option<String> {
    const INTERPRETER: usize = 3;
    let mut start = Vec::new();
    std::fs::File::open(file).ok()?.take(HEADER_BYTES).read_to_end(&mut start).ok()?;
    let text = match start.as_slice() {
        [b'#', b'!', line @ ..] => line.trim_ascii_start(),
        [0x7f, b'E', b'L', b'F', 2, 1, ..] => {
            let (table, step) = (little(&start, 32, 4)?, little(&start, 54, 2)?);
            let mut headers = (0..little(&start, 56, 2)?).map(|n| table + n * step);
            let header = headers.find(|at| little(&start, *at, 4) == Some(INTERPRETER))?;
            start.get(little(&start, header + 8, 4)?..)?
        }
        _ => return None,
    };
    let name = text.split(|byte| *byte == 0 || byte.is_ascii_whitespace()).next()?;
    Some(String::from_utf8_lossy(name).into_owned())
}

fn elf(start: &[u8]) -> Option<Platform> {
    let [_, _, _, _, class, order, _, abi, ..] = *start else { return None };
    let machine = if order == 1 { little(start, 18, 2) } else { big(start, 18, 2) }?;
    let arch = match (machine, class, order) {
        (3, ..) => "x86",
        (21, _, 1) => "powerpc64",
        (22, ..) => "s390x",
        (40, _, 1) => "arm",
        (62, 2, _) => "x86_64",
        (183, 2, 1) => "aarch64",
        (243, 2, _) => "riscv64",
        (258, 2, _) => "loongarch64",
        _ => UNKNOWN_CPU,
    };
    Some(Platform::new(if abi == 9 { "freebsd" } else { "linux" }, arch))
}

fn mach_o(cpu: usize) -> Platform {
    let arch = match cpu {
        7 => "x86",
        0x0100_0007 => "x86_64",
        0x0100_000c => "aarch64",
        _ => UNKNOWN_CPU,
    };
    Platform::new("macos", arch)
}

fn pe(start: &[u8]) -> Option<Platform> {
    let header = start.get(little(start, 60, 4)?..)?.strip_prefix(b"PE\0\0")?;
    let arch = match little(header, 0, 2)? {
        0x014c => "x86",
        0x8664 => "x86_64",
        0xaa64 => "aarch64",
        _ => UNKNOWN_CPU,
    };
    Some(Platform::new("windows", arch))
}

const UNKNOWN_CPU: &str = "another CPU";

fn little(bytes: &[u8], at: usize, length: usize) -> Option<usize> {
    Some(bytes.get(at..)?.get(..length)?.iter().rfold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

fn big(bytes: &[u8], at: usize, length: usize) -> Option<usize> {
    Some(bytes.get(at..)?.get(..length)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}
