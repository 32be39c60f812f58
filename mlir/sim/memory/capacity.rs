//! How much memory a simulated device has, unless its maker says.

use std::{env, fs};

use crate::Error;

const VARIABLE: &str = "DRYKILN_SIM_MEMORY";

/// Files that cap this process's memory: the text before the figure, and the figure's unit.
const CAPS: [(&str, &str, u64); 4] = [
    ("/proc/meminfo", "MemTotal:", 1024),
    ("/proc/self/limits", "Max address space", 1),
    ("/sys/fs/cgroup/memory.max", "", 1),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1),
];

/// Three quarters of what this process may use.
pub fn by_default() -> u64 {
    let cap = |&(path, label, unit): &(&str, &str, u64)| {
        let text = fs::read_to_string(path).ok()?;
        let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
        let figure: u64 = rest.split_whitespace().next()?.parse().ok()?;
        Some(figure.saturating_mul(unit))
    };
    let least = CAPS.iter().filter_map(cap).min();
    least.map_or(8 << 30, |bytes| bytes / 4 * 3)
}

/// What the user's variable says, or else the default.
pub fn from_environment() -> Result<u64, Error> {
    let Some(text) = env::var_os(VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(by_default());
    };
    let bytes = text.to_str().and_then(|text| text.parse().ok());
    bytes.ok_or_else(|| Error::InvalidValue {
        message: format!("{VARIABLE} must be a number of bytes, not {text:?}"),
    })
}
