//! Reads the requests that arrive on a connection.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use bytes::BytesMut;
use http::{HeaderMap, HeaderValue};
use tonic::Status;

use super::attachments::Collector;
use super::body::{Attachment, Input, malformed, too_large};
use super::header::{HEADER_LEN, Header};
use super::reader::Packet;
use super::recent::Recent;
use super::request::{NO_VERSION, is_generic, is_own, is_passed};
use crate::java::types;
use crate::wire::grpc::frame::{Frame, PREFIX_LEN};
use crate::wire::grpc::header::{GROUP, GRPC_TIMEOUT, LOAD, VERSION};
use crate::wire::grpc::timeout::format_timeout;

/// The longest name of an interface or a method.
const MAX_NAME_LEN: usize = 1024;

/// What names and attachments may add to a packet before its message is worth copying out.
const SLACK: usize = 1024;

/// A head with more attachments is read each time, since each takes far more memory than its bytes.
const MAX_KEPT_ENTRIES: usize = 32;

/// What a request asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A call of its method.
    Call,
    /// The same through `$invoke`, in the mode that this names, such as `true`.
    Generic(String),
    /// `$echo`, whose argument is its result.
    Echo,
}

/// All of a request but its arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    /// What it asks for.
    pub kind: Kind,
    /// `/interface/method`.
    pub path: String,
    /// Whether the caller can read attachments in a reply.
    pub takes_attachments: bool,
    /// The attachments, with the group, version and time-out under their names in Triple.
    pub metadata: HeaderMap,
}

/// Reads one connection's requests, each as a `T` that its [`Head`] stands for, and a message.
#[derive(Debug)]
pub struct Requests<T> {
    max_message_size: usize,
    max_header_size: usize,
    recent: Recent<T>,
}

impl<T: Clone> Requests<T> {
    /// For packets that are cut with a limit of `max_message_size`.
    pub fn new(max_message_size: usize, max_header_size: usize) -> Self {
        Self {
            max_message_size,
            max_header_size,
            recent: Recent::new(),
        }
    }

    /// The message is one in protobuf, the argument of `$echo`, or else a Hessian body for
    /// [`Invocation`](super::Invocation) to read.
    ///
    /// What `resolve` gives may stand for later requests with the same head and serialization.
    pub fn read(
        &mut self,
        packet: Packet,
        resolve: impl FnOnce(Head) -> T,
    ) -> Result<(T, Frame), Status> {
        let (header, bytes) = (packet.header, packet.bytes);
        let bytes = bytes.map_err(|len| too_large(len, self.max_message_size))?;
        let body = &bytes[HEADER_LEN..];
        let mut input = Input::new(header.serialization(), body)?;
        let names = Names::read(&mut input)?;
        let before = &body[..input.position()];
        let message = names.skip_arguments(&mut input)?;
        let key = (header.flags(), before, &body[input.position()..]);
        let resolved = self.recent.get_or(key, || {
            let (head, stands_alone) = names.into_head(&mut input, header, self.max_header_size)?;
            let may_keep = stands_alone && head.metadata.len() <= MAX_KEPT_ENTRIES;
            Ok::<_, Status>((resolve(head), may_keep))
        })?;
        drop(input);
        Ok((resolved, cut_out(bytes, message)))
    }
}

/// What comes before the arguments.
struct Names<'a> {
    protocol: Cow<'a, str>,
    interface: Cow<'a, str>,
    version: Cow<'a, str>,
    method: Cow<'a, str>,
    kind: Kind,
    /// How many values follow.
    count: usize,
}

impl<'a> Names<'a> {
    fn read(input: &mut Input<'a>) -> Result<Self, Status> {
        let mut names = Self {
            protocol: input.text()?,
            interface: input.text()?,
            version: input.text()?,
            method: input.text()?,
            kind: Kind::Call,
            count: types::split(&input.text()?).count(),
        };
        if names.count == 3 && is_generic(&names.method) {
            names.kind = Kind::Generic("true".into());
            (names.method, names.count) = (input.text()?, 2);
        } else if names.count == 1 && names.method == "$echo" {
            names.kind = Kind::Echo;
        }
        Ok(names)
    }

    /// Says where in the body the message is.
    fn skip_arguments(&self, input: &mut Input<'_>) -> Result<Range<usize>, Status> {
        let mut last = None;
        for _ in 0..self.count {
            last = Some(input.value()?);
        }
        match (&*input, &self.kind) {
            (Input::Hessian(_), Kind::Call | Kind::Generic(_)) => Ok(0..input.position()),
            _ if self.count > 1 => Err(malformed("a call in protobuf has one argument")),
            _ => Ok(last.unwrap_or_default()),
        }
    }

    /// Reads the attachments, which `input` has come to, and says whether they stand alone.
    fn into_head(
        self,
        input: &mut Input<'_>,
        header: Header,
        limit: usize,
    ) -> Result<(Head, bool), Status> {
        let (mut kind, mut metadata) = (self.kind, Collector::new(limit));
        let (mut group, mut timeout) = (None, None);
        let stands_alone = input.attachments(|name, value| match (name, value, &mut kind) {
            ("group", Attachment::Text(text), _) => group = Some(text),
            // The second is what is left of a time-out that counts down across services.
            ("timeout" | "_TO", Attachment::Text(text), _) => {
                let millis = text.parse::<u64>().ok().filter(|&millis| millis > 0);
                timeout = timeout.into_iter().chain(millis).min();
            }
            ("generic", Attachment::Text(text), Kind::Generic(mode)) => *mode = text.into(),
            (name, ..) if is_own(name) => {}
            (name, value, _) => metadata.add(name, value, |it| is_passed(it) || it == LOAD),
        })?;
        let version = Some(self.version).filter(|it| it != NO_VERSION);
        for (name, text) in [(GROUP, group), (VERSION, version)] {
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                let value = HeaderValue::from_str(checked(&text)?).map_err(malformed)?;
                metadata.insert(name, value);
            }
        }
        // Nobody waits for a one-way call, so it is never too late.
        if let Some(millis) = timeout.filter(|_| header.is_two_way()) {
            metadata.insert(GRPC_TIMEOUT, format_timeout(Duration::from_millis(millis)));
        }
        let head = Head {
            kind,
            path: ["/", checked(&self.interface)?, "/", checked(&self.method)?].concat(),
            takes_attachments: takes_attachments(&self.protocol),
            metadata: metadata.finish()?,
        };
        Ok((head, stands_alone))
    }
}

/// The part of a packet's body that is its message.
fn cut_out(packet: BytesMut, message: Range<usize>) -> Frame {
    let (start, end) = (HEADER_LEN + message.start, HEADER_LEN + message.end);
    // A call that waits is charged for its message, so it must not hold much more.
    match packet.len() > 2 * message.len() + SLACK {
        true => Frame::within(
            packet[start - PREFIX_LEN..end].into(),
            PREFIX_LEN..PREFIX_LEN + message.len(),
        ),
        false => Frame::within(packet, start..end),
    }
}

/// Old consumers send their release's number in place of the protocol's.
fn takes_attachments(version: &str) -> bool {
    let patch = version
        .strip_prefix("2.0.")
        .and_then(|it| it.parse::<u8>().ok());
    patch.is_some_and(|patch| (2..=99).contains(&patch))
}

/// Names reach logs, so they are held to what a path in HTTP could be.
fn checked(name: &str) -> Result<&str, Status> {
    let is_fit = |byte: u8| byte > b' ' && byte != 0x7f;
    match name.len() <= MAX_NAME_LEN && name.bytes().all(is_fit) {
        true => Ok(name),
        false => Err(malformed(
            "a name is too long, or has a space or a control character",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::super::header::{REQUEST, Serialization, TWO_WAY};
    use super::super::reader::Reader;
    use super::*;

    fn users(requests: &mut Requests<Head>, argument: &[u8], attachments: &[u8]) -> Vec<String> {
        let body = [b"\x052.0.2\x03a.B\x00\x01c\x03La;", argument, attachments].concat();
        let header = Header::new(REQUEST | TWO_WAY, Serialization::HESSIAN, 0, 1);
        let bytes = [&header.to_bytes(body.len())[..], &body].concat();
        let read = |_| {
            let packet = Reader::new(1000).next(&mut &bytes[..]).unwrap().unwrap();
            let (head, _) = requests.read(packet, |head| head).unwrap();
            let user = head.metadata.get("user");
            user.map_or("", |it| it.to_str().unwrap()).to_owned()
        };
        (0..3).map(read).collect()
    }

    #[test]
    fn attachments_that_depend_on_the_arguments_are_read_each_time() {
        let requests = &mut Requests::new(1000, 1000);
        let the_argument = b"Q\x90";
        assert_eq!(users(requests, b"H\x04user\x01aZ", the_argument), ["a"; 3]);
        assert_eq!(users(requests, b"H\x04user\x01bZ", the_argument), ["b"; 3]);

        // The argument's class says how many of the strings are the object's.
        let with_object = b"H\x01o\x60\x04user\x01aZ";
        assert_eq!(users(requests, b"C\x01a\x90\x60", with_object), ["a"; 3]);
        let two_fields = b"C\x01a\x92\x01x\x01y\x60NN";
        assert_eq!(users(requests, two_fields, with_object), [""; 3]);
    }
}
