//! The runtime's one error type.

use std::fmt::Display;

use drykiln_manifest::Location;

/// Each message is complete, and fit to show to a user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device, or its driver, is missing or unusable.
    #[error("{0}")]
    NoDevice(String),
    /// The library is unreadable, or holds nothing that the device can run.
    #[error("{0}")]
    Library(String),
    /// A weight is missing, unreadable, or not what the library needs.
    #[error("{0}")]
    Weights(String),
    /// The caller's entry name or arguments do not fit the library.
    #[error("{0}")]
    Argument(String),
    #[error("out of device memory: a buffer of {bytes} bytes could not be allocated")]
    OutOfMemory { bytes: u64 },
    /// The program needs more than the device offers.
    #[error("{0}")]
    Limit(String),
    /// A check in the program, a kernel or the driver failed.
    #[error("{0}")]
    Failed(String),
    /// The same, at a line of the program's source.
    #[error("{0}: {1}")]
    FailedAt(Location, String),
}

impl Error {
    pub(crate) fn failed(location: Option<Location>, message: String) -> Self {
        match location {
            Some(location) => Self::FailedAt(location, message),
            None => Self::Failed(message),
        }
    }

    pub(crate) fn broken_capture() -> Self {
        let why = "the stream's capture has already failed; end it before using the stream again";
        Self::Argument(why.into())
    }

    pub(crate) fn ended_capture() -> Self {
        Self::Argument("the stream's capture ended during the call".into())
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Refuses `need` units of `what` if that is more than `limit`.
pub(crate) fn within_limit(
    subject: impl Display,
    need: u64,
    what: &str,
    limit: u64,
    way_out: &str,
) -> Result<()> {
    if need <= limit {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "{subject} needs {need} {what}, and the device allows {limit}; {way_out}"
    )))
}
