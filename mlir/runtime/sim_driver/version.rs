//! The release of CUDA that the driver is from, and so the newest code that it takes.

use std::env;

use driver_model::{Status, explain};

const VARIABLE: &str = "DRYKILN_SIM_DRIVER";

/// The major number, then the minor.
pub(crate) type Version = (u32, u32);

/// Releases of CUDA, each with the PTX that it brought.
const RELEASES: [(Version, Version); 10] = [
    ((12, 0), (8, 0)),
    ((12, 1), (8, 1)),
    ((12, 2), (8, 2)),
    ((12, 3), (8, 3)),
    ((12, 4), (8, 4)),
    ((12, 5), (8, 5)),
    ((12, 7), (8, 6)),
    ((12, 8), (8, 7)),
    ((12, 9), (8, 8)),
    ((13, 0), (9, 0)),
];

fn parse(text: &str) -> Option<Version> {
    let (major, minor) = text.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

pub(crate) fn of_driver() -> Result<Version, Status> {
    let [(oldest, _), .., (newest, _)] = RELEASES;
    let Ok(text) = env::var(VARIABLE) else {
        return Ok(newest);
    };
    let known = parse(&text).filter(|version| (oldest..=newest).contains(version));
    let why = format_args!("{VARIABLE} must be a release of CUDA from 12.0 to 13.0, not `{text}`");
    known.ok_or_else(|| explain(why, Status::InvalidValue))
}

pub(crate) fn require_programmatic_edges(driver: Version) -> Result<(), Status> {
    let why = "a graph has programmatic edges only from CUDA 12.3";
    (driver >= (12, 3))
        .then_some(())
        .ok_or_else(|| explain(why, Status::InvalidValue))
}

/// Why the driver refuses `ptx`, if that is too new.
pub(crate) fn refusal(driver: Version, ptx: &str) -> Option<String> {
    let directive = |line| str::trim(line).strip_prefix(".version");
    let stated = ptx.lines().find_map(directive)?.split_whitespace().next()?;
    let &(_, (major, minor)) = RELEASES.iter().rfind(|&&(release, _)| release <= driver)?;
    (parse(stated)? > (major, minor))
        .then(|| format!("the PTX is of version {stated}, and the driver's is {major}.{minor}"))
}
