//! Sockets and HTTP: everything between the listener and the tower stack.

mod body;
mod connection;
mod http1;
mod http2;
mod listener;
mod liveness;
mod socket;
mod stream;
#[cfg(feature = "tls")]
mod tls;
mod wake_flag;

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;

pub(crate) use listener::Listener;
use liveness::Timers;

use crate::StartError;
use crate::config::ServerPlan;
use crate::gateway::Gateway;

/// HTTP/2's largest flow-control window.
const MAX_WINDOW: usize = (1 << 31) - 1;

/// What every connection needs.
pub(crate) struct Transport {
    gateway: Gateway,
    max_connections: usize,
    max_streams: usize,
    max_header_size: usize,
    request_timeout: Option<Duration>,
    timers: Timers,
    #[cfg(feature = "tls")]
    tls: Option<penstock_proto::tls::tokio_rustls::TlsAcceptor>,
    /// Turns true when connections must finish their calls and close.
    closing: watch::Receiver<bool>,
}

impl Transport {
    pub(crate) fn new(
        plan: &ServerPlan,
        gateway: Gateway,
        closing: watch::Receiver<bool>,
    ) -> Result<Self, StartError> {
        Ok(Self {
            gateway,
            max_connections: plan.max_connections,
            max_streams: plan.max_streams as usize,
            max_header_size: plan.max_header_size,
            request_timeout: plan.request_timeout,
            timers: Timers {
                idle_timeout: plan.idle_timeout,
                keepalive_interval: plan.keepalive_interval,
                keepalive_timeout: plan.keepalive_timeout,
            },
            #[cfg(feature = "tls")]
            tls: (plan.tls.as_ref().map(tls::acceptor).transpose())
                .map_err(|error| crate::ConfigError::new(error).at("[tls]"))?,
            closing,
        })
    }

    async fn closing(&self) {
        // An error means that the provider is gone, which closes connections too.
        let _ = self.closing.clone().wait_for(|closing| *closing).await;
    }
}

/// The window of one stream: small enough that the connection's covers all its streams', so that
/// unread requests never hold up other calls.
fn stream_window(max_streams: usize) -> usize {
    (MAX_WINDOW / max_streams).min(1 << 20)
}

trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}
