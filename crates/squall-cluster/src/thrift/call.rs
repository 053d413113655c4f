//! One call: from its frame to its answer, or to the exception that its method declares.

use ::thrift::ApplicationErrorKind as Kind;
use ::thrift::protocol::{TMessageIdentifier, TMessageType};
use squall::internal::{ApiError, ErrorCode};

use super::wire::{self, Item, Struct};

/// The methods behind one port.
pub(super) trait Dialect: Send + Sync + 'static {
    /// What the method returns, if it returns anything. It may block.
    fn call(&self, method: &str, arguments: &Struct) -> Result<Option<Item>, Fault>;
}

/// Why a call was not carried out.
#[derive(Debug)]
pub(super) enum Fault {
    /// The exception that the method declares under this field id.
    Declared(i16, String),
    /// Thrift's own exception, which any call may end in.
    Application(Kind, String),
}

impl Fault {
    pub(super) fn unknown_method(method: &str, advice: &str) -> Self {
        Self::Application(Kind::UnknownMethod, format!("Squall has no {method:.80} here; {advice}"))
    }

    /// For a method whose first exception is `NotAliveException`.
    pub(super) fn or_not_alive(error: ApiError) -> Self {
        match error.code {
            ErrorCode::NoSuchTopology => Self::Declared(1, error.message),
            _ => error.into(),
        }
    }
}

impl From<ApiError> for Fault {
    fn from(error: ApiError) -> Self {
        Self::Application(Kind::InternalError, error.message)
    }
}

impl From<::thrift::Error> for Fault {
    fn from(error: ::thrift::Error) -> Self {
        let why = match error {
            ::thrift::Error::Protocol(error) => error.message,
            _ => "it ends too early".to_owned(),
        };
        Self::Application(Kind::ProtocolError, format!("the call cannot be read: {why}"))
    }
}

/// The answer to a frame, or `None` if that is not a Thrift call.
pub(super) fn answer(dialect: &dyn Dialect, frame: &[u8]) -> Option<Vec<u8>> {
    let (header, arguments) = wire::decode(frame).ok()?;
    if header.message_type != TMessageType::Call {
        return None;
    }
    let call = |arguments| dialect.call(&header.name, &arguments);
    let (message_type, body) = match arguments.map_err(Fault::from).and_then(call) {
        Ok(returned) => (TMessageType::Reply, Struct::new().with_optional(0, returned)),
        Err(Fault::Declared(id, message)) => {
            (TMessageType::Reply, Struct::new().with(id, Struct::new().with(1, message)))
        }
        Err(Fault::Application(kind, message)) => {
            (TMessageType::Exception, Struct::new().with(1, message).with(2, kind as i32))
        }
    };
    wire::encode(&TMessageIdentifier { message_type, ..header }, &body).ok()
}
