//! Why Nimbus did not do what was asked.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind};

/// The body of every answer but 200, and the error of a call that got no answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiError {
    /// The cause, for programs.
    pub code: ErrorCode,
    /// The cause and the fix, for people.
    pub message: String,
    /// Each problem of an invalid topology.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// With `not_master`, the master's URL if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub master: Option<String>,
}

/// The cause of an [`ApiError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    /// The request is malformed.
    BadRequest,
    /// The token is missing or wrong.
    Unauthorized,
    /// The Host or Origin is not allowed.
    Forbidden,
    /// There is no such route, package or worker.
    NotFound,
    /// No topology has that name.
    NoSuchTopology,
    /// A topology of that name is running.
    AlreadyRunning,
    /// The topology is being rebalanced, updated or killed, or has ended.
    WrongStatus,
    /// The topology needs more slots than are free.
    NotEnoughSlots,
    /// The new workers did not start, so the old ones are back.
    RolledBack,
    /// The body is larger than allowed.
    TooLarge,
    /// The topology, its name or its configuration is not valid.
    InvalidTopology,
    /// The package cannot be unpacked or run.
    InvalidPackage,
    /// This Nimbus is a standby. Nothing was done, so ask another.
    NotMaster,
    /// Nimbus, its store or a supervisor cannot be reached. What was asked may have been done.
    Unavailable,
    /// Anything else, such as a full disk, or a code from a newer Squall.
    #[serde(other)]
    Internal,
}

impl ErrorCode {
    /// The HTTP status that goes with it.
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound | Self::NoSuchTopology => 404,
            Self::AlreadyRunning | Self::WrongStatus | Self::NotEnoughSlots => 409,
            Self::TooLarge => 413,
            Self::InvalidTopology | Self::InvalidPackage | Self::RolledBack => 422,
            Self::Internal => 500,
            Self::NotMaster | Self::Unavailable => 503,
        }
    }
}

impl ApiError {
    /// An error with no more to it than a message.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), problems: Vec::new(), master: None }
    }

    /// The error of a topology that the engine found not valid.
    pub fn invalid_topology(error: &Error) -> Self {
        let problems = error.problems().to_vec();
        Self { problems, ..Self::new(ErrorCode::InvalidTopology, error.to_string()) }
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        let kind = match error.code {
            ErrorCode::BadRequest | ErrorCode::NotFound => ErrorKind::InvalidRequest,
            ErrorCode::Unauthorized | ErrorCode::Forbidden => ErrorKind::Unauthorized,
            ErrorCode::NoSuchTopology => ErrorKind::NoSuchTopology,
            ErrorCode::AlreadyRunning => ErrorKind::AlreadyRunning,
            ErrorCode::WrongStatus => ErrorKind::WrongStatus,
            ErrorCode::NotEnoughSlots => ErrorKind::NotEnoughSlots,
            ErrorCode::RolledBack => ErrorKind::RolledBack,
            ErrorCode::InvalidTopology => ErrorKind::InvalidTopology,
            ErrorCode::TooLarge | ErrorCode::InvalidPackage => ErrorKind::InvalidPackage,
            ErrorCode::NotMaster | ErrorCode::Unavailable => ErrorKind::Unavailable,
            ErrorCode::Internal => ErrorKind::System,
        };
        Self::new(kind, error.message).with_problems(error.problems)
    }
}
