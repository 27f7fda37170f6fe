//! Opens the byte stream under a connection.

use std::io;

use http::uri::{Authority, Scheme};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use penstock_proto::settings::ConfigError;
use penstock_proto::tonic::body::Body;
use penstock_registry::{Address, Endpoint};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream};
use tokio::net::TcpStream;
use tower::{BoxError, Service, ServiceExt};

use crate::Config;

pub(super) trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

pub(crate) enum Dialer {
    Plain,
    #[cfg(feature = "tls")]
    Tls(super::tls::Tls),
    InProcess(InProcess),
}

impl Dialer {
    pub(crate) fn new(config: &Config) -> Result<Self, ConfigError> {
        let dialer = match &config.tls {
            None => Ok(Self::Plain),
            #[cfg(feature = "tls")]
            Some(settings) => super::tls::Tls::new(settings).map(Self::Tls),
            #[cfg(not(feature = "tls"))]
            Some(_) => Err(ConfigError::new(
                "this needs the feature `tls` of penstock-consumer",
            )),
        };
        dialer.map_err(|error| error.at("[tls]"))
    }

    /// The scheme and authority of requests to `endpoint`.
    pub(super) fn origin(&self, endpoint: &Endpoint) -> (Scheme, Authority) {
        let authority = match (endpoint.address(), endpoint.server_name()) {
            (Address::Tcp { port, .. }, Some(name)) => format!("{name}:{port}").parse().ok(),
            (address @ Address::Tcp { .. }, None) => address.to_string().parse().ok(),
            _ => None,
        };
        let scheme = match self {
            #[cfg(feature = "tls")]
            Self::Tls(_) => Scheme::HTTPS,
            _ => Scheme::HTTP,
        };
        (
            scheme,
            authority.unwrap_or(Authority::from_static("localhost")),
        )
    }

    pub(super) async fn dial(&self, endpoint: &Endpoint) -> io::Result<Box<dyn Io>> {
        match self {
            Self::Plain => socket(endpoint.address()).await,
            #[cfg(feature = "tls")]
            Self::Tls(tls) => {
                tls.secure(socket(endpoint.address()).await?, endpoint)
                    .await
            }
            Self::InProcess(service) => {
                let (ours, theirs) = tokio::io::duplex(64 << 10);
                (service.0)(theirs);
                Ok(Box::new(ours))
            }
        }
    }
}

async fn socket(address: &Address) -> io::Result<Box<dyn Io>> {
    match address {
        Address::Tcp { host, port } => {
            let socket = TcpStream::connect((host.as_str(), *port)).await?;
            socket.set_nodelay(true)?;
            Ok(Box::new(socket))
        }
        #[cfg(unix)]
        Address::Unix(path) => Ok(Box::new(tokio::net::UnixStream::connect(path).await?)),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Serves a tower service on an in-memory pipe, so that its calls take the same path as any other.
pub(crate) struct InProcess(Box<dyn Fn(DuplexStream) + Send + Sync>);

impl InProcess {
    pub(crate) fn new<S, B>(service: S) -> Self
    where
        S: Service<http::Request<Body>, Response = http::Response<B>> + Clone + Send + 'static,
        S::Future: Send,
        S::Error: Into<BoxError>,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let service = parking_lot::Mutex::new(service);
        Self(Box::new(move |pipe| {
            let service = service.lock().clone();
            let service = service.map_request(|call: http::Request<Incoming>| call.map(Body::new));
            let mut server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            server.max_concurrent_streams(None);
            server.initial_connection_window_size(i32::MAX as u32);
            let serving =
                server.serve_connection(TokioIo::new(pipe), TowerToHyperService::new(service));
            // The consumer's end of the pipe reports whatever goes wrong.
            tokio::spawn(async move { drop(serving.await) });
        }))
    }
}
