//! Message compression.

use std::io;

use http::{HeaderMap, HeaderValue};
use tonic::Status;

#[cfg(any(feature = "gzip", feature = "snappy", feature = "zstd"))]
use super::codecs;
use super::header::{GRPC_ACCEPT_ENCODING, GRPC_ENCODING};

/// How messages are compressed. Each algorithm is a cargo feature of the same name, except that
/// `deflate` comes with `gzip`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    #[default]
    None,
    /// With gzip.
    #[cfg(feature = "gzip")]
    Gzip,
    /// With Zstandard.
    #[cfg(feature = "zstd")]
    Zstd,
    /// With deflate, in zlib's wrapping.
    #[cfg(feature = "gzip")]
    Deflate,
    /// With Snappy, as one raw block, which is what Java Dubbo reads. The framed form is read too.
    #[cfg(feature = "snappy")]
    Snappy,
}

impl Compression {
    /// The `grpc-accept-encoding` value that lists what this build can read.
    #[doc(hidden)]
    pub const ACCEPTED: &'static str = match (
        cfg!(feature = "gzip"),
        cfg!(feature = "zstd"),
        cfg!(feature = "snappy"),
    ) {
        (true, true, true) => "gzip,zstd,deflate,snappy,identity",
        (true, true, false) => "gzip,zstd,deflate,identity",
        (true, false, true) => "gzip,deflate,snappy,identity",
        (true, false, false) => "gzip,deflate,identity",
        (false, true, true) => "zstd,snappy,identity",
        (false, true, false) => "zstd,identity",
        (false, false, true) => "snappy,identity",
        (false, false, false) => "identity",
    };

    /// The compression with this name on the wire, if this build has it.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "identity" => Some(Self::None),
            #[cfg(feature = "gzip")]
            "gzip" => Some(Self::Gzip),
            #[cfg(feature = "zstd")]
            "zstd" => Some(Self::Zstd),
            #[cfg(feature = "gzip")]
            "deflate" => Some(Self::Deflate),
            #[cfg(feature = "snappy")]
            "snappy" => Some(Self::Snappy),
            _ => None,
        }
    }

    /// The name on the wire.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "identity",
            #[cfg(feature = "gzip")]
            Self::Gzip => "gzip",
            #[cfg(feature = "zstd")]
            Self::Zstd => "zstd",
            #[cfg(feature = "gzip")]
            Self::Deflate => "deflate",
            #[cfg(feature = "snappy")]
            Self::Snappy => "snappy",
        }
    }

    /// The compression of a peer's messages. One that this build lacks is `UNIMPLEMENTED`.
    #[doc(hidden)]
    pub fn read(headers: &HeaderMap) -> Result<Self, Status> {
        let Some(value) = super::header::find(headers, &GRPC_ENCODING) else {
            return Ok(Self::None);
        };
        let known = value.to_str().ok().and_then(Self::from_name);
        known.ok_or_else(|| {
            let accepted = Self::ACCEPTED;
            Status::unimplemented(format!("grpc-encoding {value:?} is not one of {accepted}"))
        })
    }

    /// Names this compression in the headers that come before its messages.
    #[doc(hidden)]
    pub fn write(self, headers: &mut HeaderMap) {
        if self != Self::None {
            headers.insert(GRPC_ENCODING, HeaderValue::from_static(self.name()));
        }
    }

    /// Whether the peer that sent `headers` says that it can read this compression.
    #[doc(hidden)]
    pub fn is_accepted_by(self, headers: &HeaderMap) -> bool {
        let lists = headers.get_all(GRPC_ACCEPT_ENCODING).into_iter();
        let mut names = lists
            .filter_map(|list| list.to_str().ok())
            .flat_map(|list| list.split(','));
        self == Self::None || names.any(|name| name.trim() == self.name())
    }

    pub(super) fn compress(self, plain: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::None => Ok(plain.to_vec()),
            #[cfg(feature = "gzip")]
            Self::Gzip => {
                codecs::read_all(flate2::bufread::GzEncoder::new(plain, Default::default()))
            }
            #[cfg(feature = "zstd")]
            Self::Zstd => zstd::bulk::compress(plain, 0),
            #[cfg(feature = "gzip")]
            Self::Deflate => {
                codecs::read_all(flate2::bufread::ZlibEncoder::new(plain, Default::default()))
            }
            #[cfg(feature = "snappy")]
            Self::Snappy => Ok(snap::raw::Encoder::new().compress_vec(plain)?),
        }
    }

    /// The plain message, or `None` if it has more than `limit` bytes.
    pub(super) fn decompress(self, packed: &[u8], limit: usize) -> io::Result<Option<Vec<u8>>> {
        // Java Dubbo compresses an empty message to nothing, whatever the algorithm.
        match if packed.is_empty() { Self::None } else { self } {
            Self::None => Ok((packed.len() <= limit).then(|| packed.to_vec())),
            #[cfg(feature = "gzip")]
            Self::Gzip => codecs::read(flate2::bufread::MultiGzDecoder::new(packed), limit),
            #[cfg(feature = "zstd")]
            Self::Zstd => codecs::zstd(packed, limit),
            #[cfg(feature = "gzip")]
            Self::Deflate => codecs::read(flate2::bufread::ZlibDecoder::new(packed), limit),
            #[cfg(feature = "snappy")]
            Self::Snappy => codecs::snappy(packed, limit),
        }
    }
}
