//! Each limit, just under and just over.

use penstock_examples::lab::v1::Payload;
use penstock_proto::wire::Refusal;
use penstock_provider::Code;
use penstock_tests::{eventually, soon};
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::client::Client;
use crate::protocols::post;
use crate::rig::*;

const MIB: usize = 1 << 20;

/// A payload whose encoding has exactly this many bytes.
fn encoded_as(size: usize) -> Payload {
    let payload = payload(0, 2 * size - payload(0, size).encoded_len());
    assert_eq!(payload.encoded_len(), size);
    payload
}

#[tokio::test]
async fn a_raised_message_limit_holds_in_every_shape() {
    let rig = Rig::lab("max_message_size = '8MiB'", "").await;
    for (size, code, text) in [
        (6 * MIB, Code::Ok, ""),
        (9 * MIB, Code::ResourceExhausted, "8388608"),
    ] {
        let start = |method| rig.client.start(method, &[], &payload(1, size));
        let download = rig.client.start("Download", &[], &batch(1, size as u32));
        for mut call in [start("Echo"), start("Upload"), start("Chat"), download] {
            let (replies, status) = call.drain().await;
            assert_status(&status, code, text);
            assert_eq!(replies, usize::from(code == Code::Ok));
        }
    }
}

#[tokio::test]
async fn max_message_size_counts_plain_bytes() {
    let rig = Rig::lab("max_message_size = 10000", "").await;
    for encoding in ["identity", "gzip", "zstd"] {
        let start = |size| {
            rig.client
                .start("Echo", &[("grpc-encoding", encoding)], &encoded_as(size))
        };
        assert_eq!(
            start(10_000).reply::<Payload>().await.unwrap(),
            encoded_as(10_000)
        );
        let status = start(10_001).status().await;
        assert_status(&status, Code::ResourceExhausted, "`max_message_size`");
    }
    let json = |size: usize| format!("{{}}{}", " ".repeat(size - 2));
    assert_eq!(post(&rig, "Echo", &[], &json(10_000)).await.status, 200);
    assert_eq!(post(&rig, "Echo", &[], &json(10_001)).await.status, 413);
}

#[tokio::test]
async fn max_header_size() {
    let rig = Rig::lab("max_header_size = 10000", "").await;
    rig.assert_others_answer().await;
    // HTTP/2 counts 32 bytes a field, and the call's other fields come to about 310.
    let (under, over) = ("x".repeat(9_600), "x".repeat(10_000));
    assert_all_ok([rig.client.start("Echo", &[("pad", &under)], &())]).await;
    let status = rig
        .client
        .start("Echo", &[("pad", &over)], &())
        .status()
        .await;
    assert_status(&status, Code::DataLoss, "431");
    rig.assert_others_answer().await;

    assert_eq!(
        post(&rig, "Echo", &[("pad", &under)], "{}").await.status,
        200
    );
    assert_eq!(
        post(&rig, "Echo", &[("pad", &over)], "{}").await.status,
        431
    );
}

#[tokio::test]
async fn max_streams_is_announced_and_shared() {
    let rig = Rig::lab("max_streams = 8", "").await;
    let running = rig.occupy(6).await;
    eventually("the SETTINGS frame", || rig.client.max_streams() == 8).await;
    assert_refused(&rig.gated().status().await, Refusal::Shed, "`max_streams`");
    let other = Client::connect(rig.provider.address()).await;
    other.call::<()>("Echo", &()).await.unwrap();
    rig.open_gate();
    assert_all_ok(running).await;
}

#[tokio::test]
async fn max_connections() {
    let rig = Rig::lab("max_connections = 2", "").await;
    let address = rig.provider.address();
    rig.assert_others_answer().await;
    let (second, connection) = Client::connect_with_task(address).await;
    second.call::<()>("Echo", &()).await.unwrap();
    let mut third = TcpStream::connect(address).await.unwrap();
    assert_eq!(soon("the refusal", third.read(&mut [0])).await.unwrap(), 0);
    connection.abort();
    soon("room for another", async {
        while !answers_http(address).await {}
    })
    .await;
}

pub async fn answers_http(address: &str) -> bool {
    let mut socket = TcpStream::connect(address).await.unwrap();
    let sent = socket.write_all(b"GET / HTTP/1.1\r\nhost: a\r\n\r\n").await;
    sent.is_ok() && socket.read(&mut [0]).await.is_ok_and(|count| count > 0)
}

#[tokio::test]
async fn max_waiting_bytes_bounds_an_unbounded_queue() {
    let rig = Rig::lab(
        "max_message_size = '1MiB'\nmax_waiting_bytes = '1MiB'",
        &fixed(1, -1),
    )
    .await;
    let mut accepted = rig.occupy(1).await;
    let start = |size| rig.client.start("Echo", &[], &payload(1, size));
    // Each call also counts for about 2,110 bytes of its own.
    accepted.push(start(MIB / 2));
    rig.until(1, 1).await;
    assert_refused(
        &start(MIB / 2 - 4000).status().await,
        Refusal::Shed,
        "`max_waiting_bytes`",
    );
    accepted.push(start(MIB / 2 - 4400));
    rig.until(1, 2).await;
    let mut stream = rig.client.open("Upload", &[]);
    assert_refused(&stream.status().await, Refusal::Shed, "`max_waiting_bytes`");
    rig.assert_others_answer().await;
    rig.open_gate();
    assert_all_ok(accepted).await;
    assert_all_ok([start(MIB - 10)]).await;
}

#[tokio::test]
async fn a_waiting_stream_is_charged_for_what_it_has_sent() {
    let rig = Rig::lab(
        "max_message_size = 100000\nmax_waiting_bytes = 100000",
        &fixed(1, -1),
    )
    .await;
    let mut accepted = rig.occupy(1).await;
    accepted.extend((0..20).map(|_| rig.client.start("Upload", &[], &())));
    let mut growing = rig.client.open("Upload", &[]);
    rig.until(1, 21).await;
    growing.send(&payload(1, 60_000));
    assert_refused(
        &growing.status().await,
        Refusal::Shed,
        "`max_waiting_bytes`",
    );
    rig.open_gate();
    assert_all_ok(accepted).await;
}

#[tokio::test]
async fn idle_timeout_resets_a_reply_that_nobody_reads() {
    let rig = Rig::lab("idle_timeout = '1s'", "").await;
    let mut unread = rig.client.start("Download", &[], &batch(u64::MAX, 65_536));
    let reset = std::future::poll_fn(|cx| unread.sender.poll_reset(cx));
    assert_eq!(soon("the reset", reset).await.unwrap(), h2::Reason::CANCEL);
    rig.until(0, 0).await;
}

#[tokio::test]
async fn request_timeout_ends_slow_requests_and_spares_slow_handlers() {
    let rig = Rig::lab("request_timeout = '1s'", "").await;
    let mut calls = rig.occupy(1).await;
    let mut stream = rig.client.open("Upload", &[]);
    let mut silent = TcpStream::connect(rig.provider.address()).await.unwrap();
    let mut stalled = rig.client.open("Echo", &[]);
    let began = std::time::Instant::now();
    assert_status(
        &stalled.status().await,
        Code::DeadlineExceeded,
        "`request_timeout`",
    );
    assert!(began.elapsed().as_secs() >= 1);
    assert_eq!(soon("the close", silent.read(&mut [0])).await.unwrap(), 0);
    stream.finish();
    calls.push(stream);
    rig.open_gate();
    assert_all_ok(calls).await;
}

#[tokio::test]
async fn idle_timeout_closes_only_connections_without_calls() {
    let rig = Rig::lab("idle_timeout = '1s'", "").await;
    let running = rig.occupy(1).await;
    let began = std::time::Instant::now();
    let (_idle, connection) = Client::connect_with_task(rig.provider.address()).await;
    soon("GOAWAY", connection).await.unwrap().unwrap();
    assert!(began.elapsed().as_secs() >= 1);
    rig.assert_others_answer().await;
    rig.open_gate();
    assert_all_ok(running).await;
}

#[tokio::test]
async fn keepalive_closes_only_connections_that_do_not_answer() {
    let rig = Rig::lab("keepalive_interval = '10ms'\nkeepalive_timeout = '1s'", "").await;
    let mut frozen = TcpStream::connect(rig.provider.address()).await.unwrap();
    frozen
        .write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0")
        .await
        .unwrap();
    soon("the close", frozen.read_to_end(&mut Vec::new()))
        .await
        .unwrap();
    rig.assert_others_answer().await;
}
