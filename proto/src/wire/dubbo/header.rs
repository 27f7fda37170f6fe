//! The 16 bytes that start each packet.

/// The first two bytes of every packet.
pub const MAGIC: [u8; 2] = [0xda, 0xbb];
/// The length of a header.
pub const HEADER_LEN: usize = 16;

pub(super) const REQUEST: u8 = 0x80;
pub(super) const TWO_WAY: u8 = 0x40;
pub(super) const EVENT: u8 = 0x20;
const SERIALIZATION: u8 = 0x1f;
/// The status of a reply whose body is a result.
pub(super) const OK: u8 = 20;

/// How a body is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Serialization(u8);

impl Serialization {
    /// For Java interfaces.
    pub const HESSIAN: Self = Self(2);
    /// For `.proto` services.
    pub const PROTOBUF: Self = Self(22);
    /// Dubbo 3.2 writes its errors and events in this, whatever it was asked in.
    pub(super) const FASTJSON: Self = Self(23);

    /// This one if we can write it, or else Hessian2, which every Java peer reads.
    pub(super) fn or_hessian(self) -> Self {
        match self {
            Self::PROTOBUF => self,
            _ => Self::HESSIAN,
        }
    }

    pub(super) fn number(self) -> u8 {
        self.0
    }
}

/// All of a header but the body's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    flags: u8,
    pub(super) status: u8,
    /// Pairs a reply with its request.
    pub id: u64,
}

impl Header {
    pub(super) fn new(flags: u8, serialization: Serialization, status: u8, id: u64) -> Self {
        let flags = flags | serialization.0;
        Self { flags, status, id }
    }

    /// Also gives the length of the body.
    pub(super) fn read(bytes: &[u8; HEADER_LEN]) -> (Self, usize) {
        let [_, _, flags, status, id @ .., a, b, c, d] = *bytes;
        let id = u64::from_be_bytes(id);
        (
            Self { flags, status, id },
            u32::from_be_bytes([a, b, c, d]) as usize,
        )
    }

    pub(super) fn to_bytes(self, len: usize) -> [u8; HEADER_LEN] {
        let mut bytes = [0; HEADER_LEN];
        bytes[..4].copy_from_slice(&[MAGIC[0], MAGIC[1], self.flags, self.status]);
        bytes[4..12].copy_from_slice(&self.id.to_be_bytes());
        bytes[12..].copy_from_slice(&(len as u32).to_be_bytes());
        bytes
    }

    /// Whether it is a request, and not a reply.
    pub fn is_request(self) -> bool {
        self.flags & REQUEST != 0
    }

    /// Whether a request wants a reply.
    pub fn is_two_way(self) -> bool {
        self.flags & TWO_WAY != 0
    }

    pub(super) fn flags(self) -> u8 {
        self.flags
    }

    pub(super) fn is_event(self) -> bool {
        self.flags & EVENT != 0
    }

    /// How its body is written.
    pub fn serialization(self) -> Serialization {
        Serialization(self.flags & SERIALIZATION)
    }
}
