//! The routes that supervisors call. None needs a thread of its own, so busy users starve no heartbeat.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::routing::post;
use serde::de::DeserializeOwned;
use squall::internal::{ApiError, ErrorCode};

use super::{Answer, Nothing, bodies};
use crate::launcher::SlotLauncher;
use crate::nimbus::Nimbus;
use crate::protocol::{self, Heartbeat, MAX_MESSAGE_BYTES, Orders, Poll, VERSION};

#[derive(Clone)]
struct Desk {
    nimbus: Nimbus,
    launcher: Arc<SlotLauncher>,
}

pub(crate) fn supervisors(nimbus: Nimbus, launcher: Arc<SlotLauncher>) -> Router {
    type At = State<Desk>;
    Router::new()
        .route(protocol::HEARTBEAT_ROUTE, post(async |d: At, b| Answer(d.heartbeat(b).await)))
        .route(protocol::ORDERS_ROUTE, post(async |d: At, b| Answer(d.poll(b).await)))
        .route(protocol::RESULT_ROUTE, post(async |d: At, b| Answer(d.result(b).await)))
        .with_state(Desk { nimbus, launcher })
}

impl Desk {
    async fn read<T: DeserializeOwned>(&self, body: Body) -> Result<T, ApiError> {
        let message = bodies::json(body, MAX_MESSAGE_BYTES).await;
        self.nimbus.check_is_master().and(message)
    }

    async fn heartbeat(&self, body: Body) -> Result<Nothing, ApiError> {
        let heartbeat: Heartbeat = self.read(body).await?;
        check_version(heartbeat.protocol)?;
        self.launcher.heartbeat(heartbeat).map(|()| Nothing {})
    }

    async fn poll(&self, body: Body) -> Result<Option<Orders>, ApiError> {
        let poll: Poll = self.read(body).await?;
        check_version(poll.protocol)?;
        let orders = self.launcher.poll(&poll).await;
        self.nimbus.check_is_master().and(orders)
    }

    async fn result(&self, body: Body) -> Result<Nothing, ApiError> {
        self.launcher.take_result(self.read(body).await?);
        Ok(Nothing {})
    }
}

fn check_version(theirs: u32) -> Result<(), ApiError> {
    (theirs <= VERSION).then_some(()).ok_or_else(|| {
        let message = format!(
            "the supervisor speaks protocol {theirs}, and this Nimbus knows only {VERSION}; \
             upgrade Nimbus first"
        );
        ApiError::new(ErrorCode::BadRequest, message)
    })
}
