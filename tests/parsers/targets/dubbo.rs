//! `dubbo://`'s packets, requests and replies, and Triple's wrapper messages.
//!
//! Two bytes choose the limit and the chunks. The rest is a connection's bytes, and also one packet
//! whatever its header says of its length, and a wrapper message.

use std::task::{Context, Waker};
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use penstock_hessian::{Value, to_vec};
use penstock_proto::descriptor::Signature;
use penstock_proto::java::{Exception, types};
use penstock_proto::wire::dubbo::{Head, Header, Invocation, Kind, Packet, Reader, Requests};
use penstock_proto::wire::dubbo::{Rejection, Reply, Request, Returned, Serialization, Writer};
use penstock_proto::wire::{Refusal, wrapper};
use penstock_proto::{Code, Status};
use prost::Message;

use super::{Target, captured};

pub const TARGET: Target = Target { check, seeds };

const LIMIT: usize = 1 << 20;
const SIGNATURES: [Signature; 3] = [
    Signature::new("Ljava/lang/String;", "V"),
    Signature::new("Ldemo/api/Item;", "V"),
    Signature::new("J[I", "V"),
];

/// Each packet's id, and whether the bytes went on as something else.
type Cut = (Vec<u64>, bool);

fn check(input: &[u8]) {
    let Some((&[limit, chunk], bytes)) = input.split_first_chunk() else {
        return;
    };
    let limit = usize::from(limit) * 8;
    for chunk in [chunk.max(1).into(), usize::MAX] {
        assert_eq!(cut(bytes, limit, chunk), by_the_specification(bytes, limit));
    }
    if let Some((header, body)) = bytes.split_at_checked(16) {
        let length = (body.len() as u32).to_be_bytes();
        let whole = [&[0xda, 0xbb], &header[2..12], &length, body].concat();
        let packet = only_packet(&whole);
        match packet.event() {
            Some(_) => Writer::default().answer_heartbeat(&packet),
            None if packet.header.is_request() => request(packet.header, &whole),
            None => reply(packet),
        }
    }
    wrapped(Bytes::copy_from_slice(bytes));
}

fn cut(bytes: &[u8], limit: usize, chunk: usize) -> Cut {
    let (mut reader, mut ids) = (Reader::new(limit), Vec::new());
    for mut chunk in bytes.chunks(chunk) {
        loop {
            match reader.next(&mut chunk) {
                Ok(Some(packet)) => ids.push(packet.header.id),
                Ok(None) => break,
                Err(_) => return (ids, true),
            }
        }
        assert!(chunk.is_empty() && reader.held() <= 2 * (limit + 16));
    }
    (ids, false)
}

/// A packet over the limit is given as soon as its header has come.
fn by_the_specification(mut bytes: &[u8], limit: usize) -> Cut {
    let mut ids = Vec::new();
    while [0xda, 0xbb].starts_with(&bytes[..bytes.len().min(2)]) {
        let Some((&[_, _, flags, _, ref id @ .., a, b, c, d], rest)) =
            bytes.split_first_chunk::<16>()
        else {
            return (ids, false);
        };
        let length = u32::from_be_bytes([a, b, c, d]) as usize;
        if length <= rest.len() || length > if flags & 0x20 == 0 { limit } else { 15 } {
            ids.push(u64::from_be_bytes(*id));
        }
        bytes = rest.get(length..).unwrap_or_default();
    }
    (ids, true)
}

fn only_packet(mut bytes: &[u8]) -> Packet {
    let packet = Reader::new(LIMIT).next(&mut bytes).unwrap().unwrap();
    // A long event is passed over.
    assert!(bytes.is_empty() || packet.event().is_some());
    packet
}

fn written(write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let (mut writer, mut bytes) = (Writer::default(), Vec::new());
    write(&mut writer);
    assert!(
        writer
            .poll_flush(&mut bytes, &mut Context::from_waker(Waker::noop()))
            .is_ready()
    );
    bytes
}

/// Reads it until its head is known, and must find the same each time.
fn read_request(bytes: &[u8], max_header_size: usize) -> Result<(Head, Bytes), Status> {
    let mut requests = Requests::new(LIMIT, max_header_size);
    let mut read = || {
        let read = requests.read(only_packet(bytes), |head| head);
        read.map(|(head, message)| (head, message.into_bytes().unwrap()))
    };
    let first = read()?;
    (0..2).for_each(|_| assert_eq!(read().unwrap(), first));
    Ok(first)
}

fn request(header: Header, bytes: &[u8]) {
    let (received, message) = match read_request(bytes, 4096) {
        Ok(request) => request,
        Err(status) => return rejected(header, &status),
    };
    let path = &received.path;
    assert!(!path.contains(|c: char| c.is_ascii_control()), "{path:?}");
    if header.serialization() == Serialization::HESSIAN && received.kind != Kind::Echo {
        // It may still refuse text that skipping did not look into.
        if let Ok(mut invocation) = Invocation::read(&message) {
            match invocation.overload(&SIGNATURES) {
                Ok(2) => drop(invocation.arguments::<(i64, Option<Box<[i32]>>)>()),
                Ok(_) => drop(invocation.arguments::<(Value,)>()),
                Err(status) => rejected(header, &status),
            }
        }
    }
    passed_on(header.serialization(), &received.metadata);
}

/// The consumer learns why, and that the call never ran.
fn rejected(request: Header, status: &Status) {
    let bytes = written(|writer| writer.reject(request, Rejection::Unserved, status));
    let reply = Reply::read(only_packet(&bytes), LIMIT);
    let read = reply.result.unwrap_err();
    assert!(reply.never_ran && Refusal::of(&read).is_none());
    assert_eq!(
        (read.code(), read.message()),
        (status.code(), status.message())
    );
}

/// Whatever attachments came can go into a nested call, and cannot choose where that goes.
fn passed_on(serialization: Serialization, metadata: &HeaderMap) {
    let (received, _) = read_request(&written_request(serialization, metadata), LIMIT).unwrap();
    assert_eq!((&*received.path, received.kind), ("/a.B/c", Kind::Call));
    let [group, version] =
        ["tri-service-group", "tri-service-version"].map(|it| received.metadata.get(it));
    assert_eq!((group, version), (None, None), "{metadata:?}");
}

fn written_request(serialization: Serialization, metadata: &HeaderMap) -> Vec<u8> {
    let request = Request {
        id: 1,
        is_two_way: true,
        serialization,
        interface: "a.B",
        group: None,
        version: None,
        method: "c",
        parameters: "Ljava/lang/String;",
        timeout: Some(Duration::from_secs(1)),
        token: None,
        wants_load: true,
        metadata,
    };
    written(|writer| {
        writer
            .request(request, Bytes::from("\x01x"), LIMIT)
            .unwrap()
    })
}

fn reply(packet: Packet) {
    let reply = Reply::read(packet, LIMIT);
    match reply.result {
        Ok(frame) => {
            assert!(!reply.never_ran);
            frame.into_bytes().unwrap();
        }
        Err(status) => {
            assert_ne!(status.code(), Code::Ok);
            assert!(
                reply.never_ran || Refusal::of(&status).is_none(),
                "{status:?}"
            );
            rethrown(&status);
        }
    }
}

/// A handler that returns the failure of a nested call throws only what its caller can read.
fn rethrown(status: &Status) {
    let thrown = Exception::for_caller(status, &["demo.api.Refused"]);
    let mut exception = Some(thrown.decode::<Value>().unwrap());
    while let Some(class) = exception.as_ref().and_then(Value::class) {
        assert!(
            class.starts_with("java.lang.") || class == "demo.api.Refused",
            "{class}"
        );
        exception = exception.and_then(|it| it.get("cause"));
    }
    thrown.to_generic().decode::<Value>().unwrap();
}

fn wrapped(bytes: Bytes) {
    if let Ok((request, _)) = wrapper::Request::read(bytes.clone()) {
        drop(request.overload(&SIGNATURES));
        drop(request.arguments::<(Value, Option<Box<[i32]>>)>());
    }
    if let Ok(Ok(value)) = wrapper::Reply::decode(bytes.clone()).map(wrapper::Reply::into_value)
        && let Ok(exception) = Exception::read(value)
    {
        rethrown(&exception.into());
    }
    if let Ok(text) = str::from_utf8(&bytes) {
        assert_eq!(String::from_iter(types::split(text)), text);
        types::split(text).for_each(|it| drop(types::source_name(it)));
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = captured::frames();
    seeds.push(seeds[..6].concat());
    let entries = [
        ("traceid", "7"),
        ("blob-bin", "AQI"),
        ("tri-header-convert", "%22traceId%22"),
    ];
    let metadata = HeaderMap::from_iter(
        entries.map(|(name, text)| (name.parse().unwrap(), text.parse().unwrap())),
    );
    let thrown = Exception::for_caller(&Status::invalid_argument("odd"), &[]);
    let mut stated = metadata.clone();
    stated.insert("grpc-status", 3.into());
    for serialization in [Serialization::HESSIAN, Serialization::PROTOBUF] {
        let request = written_request(serialization, &metadata);
        let header = only_packet(&request).header;
        let shed = Rejection::Refused(Refusal::Shed);
        let reply = |returned, attachments| {
            written(|it| it.reply(header, returned, attachments, usize::MAX).unwrap())
        };
        seeds.extend([
            request,
            reply(Returned::Value("\x01x".into()), Some(&metadata)),
            reply(Returned::thrown(&thrown, header), Some(&stated)),
            reply(Returned::thrown(&thrown.to_generic(), header), None),
            written(|it| it.reject(header, shed, &Status::resource_exhausted("full"))),
        ]);
    }
    let arguments = [to_vec(&7i64), to_vec(&Box::<[i32]>::from([1]))].map(|it| it.unwrap().into());
    seeds.push(wrapper::Request::new("J[I", arguments.into()).encode_to_vec());
    seeds.push(wrapper::Reply::thrown(&thrown).encode_to_vec());
    seeds.push("Z[[JLa/B$C;".into());
    seeds
        .iter()
        .map(|seed| [&[40, 7], &seed[..]].concat())
        .collect()
}
