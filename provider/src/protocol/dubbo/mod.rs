//! `dubbo://`: unary calls, in Hessian2 to Java interfaces and in protobuf to `.proto` services.

mod answer;
mod call;
mod connection;
#[cfg(feature = "json")]
mod generic;
mod lifetime;
mod outcome;
mod server;
mod target;

pub(super) use server::Dubbo;
