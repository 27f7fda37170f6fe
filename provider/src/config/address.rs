use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::path::PathBuf;

/// Where a listener binds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Listen {
    /// `host:port`, as `TcpListener::bind` takes it.
    Tcp(String),
    Unix(PathBuf),
}

impl Listen {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        match text
            .strip_prefix("unix:")
            .map(|path| path.strip_prefix("//").unwrap_or(path))
        {
            Some("") => Err("`unix:` needs the socket's path".to_owned()),
            Some(path) => Ok(Self::Unix(path.into())),
            None => host_and_port(text).map(|_| Self::Tcp(text.to_owned())),
        }
    }
}

impl fmt::Display for Listen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp(address) => f.write_str(address),
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}

/// Splits `host:port`; the host comes without brackets.
pub(super) fn host_and_port(text: &str) -> Result<(&str, u16), String> {
    if let Ok(port) = text.trim_start_matches(':').parse::<u16>() {
        return Err(format!(
            "{text:?} has no host; write \"127.0.0.1:{port}\" for this machine alone, or \
             \"0.0.0.0:{port}\" for every interface"
        ));
    }
    if let Some((_, rest)) = text.split_once("://") {
        return Err(format!(
            "an address has no scheme; write {:?}",
            rest.trim_end_matches('/')
        ));
    }
    let split = text
        .rsplit_once(':')
        .and_then(|(name, port)| Some((host(name)?, port.parse().ok()?)));
    split.ok_or_else(|| {
        format!("expected host:port with a port up to 65535, such as \"0.0.0.0:50051\" or \"[::]:50051\", not {text:?}")
    })
}

/// A name, an IPv4 address, or the IPv6 address inside brackets.
pub(super) fn host(text: &str) -> Option<&str> {
    let is_name = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let in_brackets = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    in_brackets
        .filter(|ip| ip.parse::<Ipv6Addr>().is_ok())
        .or(is_name.then_some(text))
}

/// Whether a host, without brackets, can only be this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host
            .parse()
            .is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}
