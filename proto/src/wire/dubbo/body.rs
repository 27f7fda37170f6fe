//! The parts of a body, in either serialization.
//!
//! In protobuf, each part is a message after its length. Text is a `StringValue`, a number an
//! `Int32Value`, and the attachments a message whose first field is a map of strings.

use std::borrow::Cow;
use std::ops::Range;

use penstock_hessian::{self as hessian, Decoder, Encode, Encoder, Value};
use prost::Message;
use prost::encoding::{decode_varint, encode_varint, encoded_len_varint};
use tonic::Status;

use super::header::Serialization;

/// The keys of the first two fields of a protobuf message, where those have a length.
const FIRST: u8 = 0x0a;
const SECOND: u8 = 0x12;

/// The value of an attachment.
#[derive(Clone, Debug)]
pub(super) enum Attachment<'a> {
    Text(Cow<'a, str>),
    /// Only in Hessian2.
    Bytes(bytes::Bytes),
}

impl Encode for Attachment<'_> {
    fn encode(&self, encoder: &mut Encoder) -> Result<(), hessian::Error> {
        match self {
            Self::Text(text) => encoder.write(&**text),
            Self::Bytes(bytes) => encoder.write(bytes),
        }
    }
}

/// Reads a body's parts in turn.
#[expect(
    clippy::large_enum_variant,
    reason = "it lives on the stack, and a box would cost each call"
)]
pub(super) enum Input<'a> {
    Hessian(Decoder<'a>),
    Protobuf { body: &'a [u8], rest: &'a [u8] },
}

impl<'a> Input<'a> {
    pub(super) fn new(serialization: Serialization, body: &'a [u8]) -> Result<Self, Status> {
        match serialization {
            Serialization::HESSIAN => Ok(Self::Hessian(Decoder::new(body))),
            Serialization::PROTOBUF => Ok(Self::Protobuf { body, rest: body }),
            other => Err(Status::invalid_argument(format!(
                "the body is in Dubbo's serialization {}; set `prefer-serialization` and \
                 `serialization` to hessian2 on the Java side",
                other.number()
            ))),
        }
    }

    /// How much of the body has been read.
    pub(super) fn position(&self) -> usize {
        match self {
            Self::Hessian(decoder) => decoder.position(),
            Self::Protobuf { body, rest } => body.len() - rest.len(),
        }
    }

    /// Null is empty.
    pub(super) fn text(&mut self) -> Result<Cow<'a, str>, Status> {
        match self {
            Self::Hessian(decoder) => {
                Ok(decoder.read_str().map_err(malformed)?.unwrap_or_default())
            }
            Self::Protobuf { rest, .. } => text_field(&mut delimited(rest)?, FIRST).map(Cow::from),
        }
    }

    pub(super) fn int(&mut self) -> Result<i32, Status> {
        match self {
            Self::Hessian(decoder) => decoder.read().map_err(malformed),
            Self::Protobuf { rest, .. } => i32::decode(delimited(rest)?).map_err(malformed),
        }
    }

    /// Passes over a value, and says where in the body it is.
    pub(super) fn value(&mut self) -> Result<Range<usize>, Status> {
        match self {
            Self::Hessian(decoder) => {
                let start = decoder.position();
                decoder.skip().map_err(malformed)?;
                Ok(start..decoder.position())
            }
            Self::Protobuf { body, rest } => {
                let len = delimited(rest)?.len();
                let end = body.len() - rest.len();
                Ok(end - len..end)
            }
        }
    }

    /// Hands on each attachment that is text, bytes, a number or a boolean. Triple drops the others too.
    ///
    /// Says whether their bytes stand alone. In Hessian2 a reference or an object does not, since it
    /// means what the stream has defined before it.
    pub(super) fn attachments(
        &mut self,
        mut add: impl FnMut(&str, Attachment<'a>),
    ) -> Result<bool, Status> {
        match self {
            Self::Hessian(decoder) => {
                if decoder.is_empty() || decoder.read_null() {
                    return Ok(true);
                }
                let mut stands_alone = decoder.is_map();
                let entry = |decoder: &mut Decoder<'a>| {
                    let name = decoder.read_str()?.unwrap_or_default();
                    stands_alone &= decoder.is_str() || decoder.is_scalar();
                    read_scalar(decoder)
                        .map(|value| value.into_iter().for_each(|it| add(&name, it)))
                };
                decoder.map(entry).map_err(malformed)?;
                Ok(stands_alone)
            }
            Self::Protobuf { rest, .. } => {
                let mut entries = if rest.is_empty() {
                    *rest
                } else {
                    delimited(rest)?
                };
                while !entries.is_empty() {
                    let mut entry =
                        field(&mut entries, FIRST)?.ok_or_else(|| malformed("not a map"))?;
                    let name = text_field(&mut entry, FIRST)?;
                    add(
                        name,
                        Attachment::Text(text_field(&mut entry, SECOND)?.into()),
                    );
                }
                Ok(true)
            }
        }
    }
}

fn read_scalar<'a>(decoder: &mut Decoder<'a>) -> Result<Option<Attachment<'a>>, hessian::Error> {
    if decoder.is_str() {
        return Ok(decoder.read_str()?.map(Attachment::Text));
    }
    if !decoder.is_scalar() {
        return decoder.skip().map(|()| None);
    }
    let text = match decoder.read()? {
        Value::Bytes(bytes) => return Ok(Some(Attachment::Bytes(bytes))),
        Value::Bool(yes) => yes.to_string(),
        Value::Double(number) => number.to_string(),
        other => {
            return Ok(other
                .as_i64()
                .map(|it| Attachment::Text(it.to_string().into())));
        }
    };
    Ok(Some(Attachment::Text(text.into())))
}

#[inline]
fn delimited<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Status> {
    let len = decode_varint(input).map_err(malformed)?;
    let part = usize::try_from(len)
        .ok()
        .and_then(|len| input.split_off(..len));
    part.ok_or_else(|| malformed("it ends inside a message"))
}

/// `None` if another field is next, as when this one has its default.
fn field<'a>(input: &mut &'a [u8], key: u8) -> Result<Option<&'a [u8]>, Status> {
    let Some(rest) = input.strip_prefix(&[key]) else {
        return Ok(None);
    };
    *input = rest;
    delimited(input).map(Some)
}

fn text_field<'a>(input: &mut &'a [u8], key: u8) -> Result<&'a str, Status> {
    str::from_utf8(field(input, key)?.unwrap_or_default()).map_err(malformed)
}

#[cold]
pub(super) fn malformed(cause: impl std::fmt::Display) -> Status {
    Status::invalid_argument(format!("the body cannot be read: {cause}"))
}

pub(super) fn too_large(len: usize, limit: usize) -> Status {
    Status::resource_exhausted(format!(
        "a body of {len} bytes is over the limit of {limit}; raise `max_message_size`"
    ))
}

/// A body that is one string, as those of errors and events are.
pub(super) fn read_text(serialization: Serialization, body: &[u8]) -> Option<Cow<'_, str>> {
    if serialization != Serialization::FASTJSON {
        return Input::new(serialization, body).ok()?.text().ok();
    }
    // After its length comes a JSONB string: a short one's tag, or a tag and an integer.
    let (tag, text) = match *body.get(4..)? {
        [tag @ 0x49..=0x78, ref text @ ..]
        | [tag @ (0x79 | 0x7a), 0x00..=0x2f, ref text @ ..]
        | [tag @ (0x79 | 0x7a), 0x30..=0x3f, _, ref text @ ..]
        | [tag @ (0x79 | 0x7a), 0x40..=0x47, _, _, ref text @ ..]
        | [tag @ (0x79 | 0x7a), 0x48, _, _, _, _, ref text @ ..] => (tag, text),
        _ => return None,
    };
    Some(match tag {
        0x7a => String::from_utf8_lossy(text),
        _ => text.iter().copied().map(char::from).collect(),
    })
}

/// Writes a body's parts in turn. In Hessian2 none of them defines a class or is referred to, so a
/// stream that was written by itself can stand between them.
pub(super) struct Output<'a> {
    out: &'a mut Vec<u8>,
    pub(super) is_protobuf: bool,
}

impl<'a> Output<'a> {
    pub(super) fn new(out: &'a mut Vec<u8>, serialization: Serialization) -> Self {
        let is_protobuf = serialization == Serialization::PROTOBUF;
        Self { out, is_protobuf }
    }

    pub(super) fn text(&mut self, text: &str) {
        if !self.is_protobuf {
            return self.hessian(|encoder| encoder.write(text));
        }
        self.length(field_len(text.len()));
        self.field(FIRST, text);
    }

    /// A number below 48.
    pub(super) fn small_int(&mut self, number: u8) {
        match self.is_protobuf {
            true => self.out.extend([2, 0x08, number]),
            false => self.out.push(0x90 + number),
        }
    }

    /// What comes before a value of `len` bytes.
    pub(super) fn length(&mut self, len: usize) {
        if self.is_protobuf {
            encode_varint(len as u64, self.out);
        }
    }

    pub(super) fn attachments<'b>(
        &mut self,
        entries: impl Iterator<Item = (&'b str, Attachment<'b>)>,
    ) {
        if !self.is_protobuf {
            return self.hessian(|encoder| encoder.map(None, entries));
        }
        let start = self.out.len();
        for (name, value) in entries {
            if let Attachment::Text(text) = value {
                self.out.push(FIRST);
                self.length(field_len(name.len()) + field_len(text.len()));
                self.field(FIRST, name);
                self.field(SECOND, &text);
            }
        }
        // The length is known last, and goes first.
        let len = self.out.len() - start;
        self.length(len);
        self.out[start..].rotate_left(len);
    }

    fn field(&mut self, key: u8, text: &str) {
        self.out.push(key);
        self.length(text.len());
        self.out.extend(text.as_bytes());
    }

    fn hessian(&mut self, write: impl FnOnce(&mut Encoder) -> Result<(), hessian::Error>) {
        let mut encoder = Encoder::from(std::mem::take(self.out));
        write(&mut encoder).expect("text and bytes can always be written");
        *self.out = encoder.into_bytes();
    }
}

fn field_len(len: usize) -> usize {
    1 + encoded_len_varint(len as u64) + len
}
