//! What one caller can make a provider hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use http::HeaderMap;
use penstock_proto::wire::dubbo::{Reader, Request, Requests};
use penstock_provider::{Dispatch, Status};
use penstock_tests::{eventually, soon};
use tokio::io::AsyncWriteExt;

use super::caller::{packet, request};
use super::desk::{STRING, Served};

#[tokio::test]
async fn what_is_too_large_is_refused_and_the_connection_goes_on() {
    let served = Served::start("max_message_size = '64KiB'\nmax_header_size = '1KiB'").await;
    let mut caller = served.caller().await;
    let large = packet(request("text", STRING), ("x".repeat(65 << 10),));
    caller.send(&large[..16]).await;
    assert!(
        caller
            .answer()
            .await
            .rejected(25)
            .contains("`max_message_size`")
    );
    caller.send(&large[16..]).await;

    let metadata =
        HeaderMap::from_iter([("a".parse().unwrap(), "x".repeat(1024).parse().unwrap())]);
    let heavy = Request {
        metadata: &metadata,
        ..request("twice", "I")
    };
    assert!(
        caller
            .call(heavy, (4,))
            .await
            .rejected(25)
            .contains("`max_header_size`")
    );
    // Its handler has run, so it must not be tried again.
    let thrown = caller
        .call(request("make", "I"), (65 << 10,))
        .await
        .thrown();
    assert!(
        thrown.to_string().contains("`max_message_size`"),
        "{thrown}"
    );
    let thrown = caller
        .call(request("make", "I"), ((64 << 10) - 10,))
        .await
        .thrown();
    assert!(
        thrown.to_string().contains("`max_message_size`"),
        "{thrown}"
    );
    assert_eq!(
        caller
            .call(request("twice", "I"), (4,))
            .await
            .value::<i32>(),
        8
    );
}

#[test]
fn a_request_holds_little_more_than_its_message_however_it_is_padded() {
    let mut padded = packet(request("twice", "I"), (4,));
    padded.resize(1 << 20, 0);
    padded[12..16].copy_from_slice(&((1u32 << 20) - 16).to_be_bytes());
    let packet = Reader::new(1 << 20)
        .next(&mut &padded[..])
        .unwrap()
        .unwrap();
    let ((), message) = Requests::new(1 << 20, 1024).read(packet, drop).unwrap();
    assert!(Vec::from(message.into_framed()).capacity() < 100);
}

#[tokio::test]
async fn one_way_calls_that_a_layer_holds_are_bounded() {
    let arrived = Arc::new(AtomicUsize::new(0));
    let counter = arrived.clone();
    let never = tower::layer::layer_fn(move |_: Dispatch| {
        let counter = counter.clone();
        tower::service_fn(move |_| {
            counter.fetch_add(1, Ordering::SeqCst);
            std::future::pending::<Result<http::Response<String>, Status>>()
        })
    });
    let toml = "max_message_size = '64KiB'\nmax_waiting_bytes = '64KiB'";
    let served = Served::with(toml, |provider| provider.layer(never)).await;
    let mut caller = served.caller().await;
    caller
        .send(
            &packet(
                Request {
                    is_two_way: false,
                    ..request("hold", "")
                },
                (),
            )
            .repeat(100),
        )
        .await;
    caller
        .call(request("$echo", "Ljava/lang/Object;"), (1,))
        .await
        .value::<i32>();
    assert!(
        (20..=32).contains(&arrived.load(Ordering::SeqCst)),
        "{arrived:?}"
    );
}

#[tokio::test]
async fn requests_that_are_still_arriving_share_one_budget() {
    let served = Served::start("max_message_size = '64KiB'\nmax_waiting_bytes = '64KiB'").await;
    let large = packet(request("text", STRING), ("x".repeat(40 << 10),));
    let (start, rest) = large.split_at(35 << 10);
    let (mut first, mut second) = (served.caller().await, served.caller().await);
    first.send(start).await;
    second.send(start).await;
    let mut bytes = ([0], [0]);
    let first_is_refused = tokio::select! {
        _ = first.0.peek(&mut bytes.0) => true,
        _ = second.0.peek(&mut bytes.1) => false,
    };
    let (mut refused, mut kept) = if first_is_refused {
        (first, second)
    } else {
        (second, first)
    };
    assert!(
        refused
            .answer()
            .await
            .rejected(100)
            .contains("`max_waiting_bytes`")
    );
    kept.send(rest).await;
    assert_eq!(kept.answer().await.value::<String>().len(), 40 << 10);
    refused.send(&[rest, start].concat()).await;
    refused.send(rest).await;
    assert_eq!(refused.answer().await.value::<String>().len(), 40 << 10);
}

#[tokio::test]
async fn a_service_gets_its_share_of_a_connection_s_calls() {
    let served = Served::start("max_streams = 4").await;
    let mut caller = served.caller().await;
    caller
        .send(&packet(request("hold", ""), ()).repeat(4))
        .await;
    assert!(
        caller
            .answer()
            .await
            .rejected(100)
            .contains("`max_streams`")
    );
    eventually("the others run", || served.desk.gate.arrivals() == 3).await;
}

#[tokio::test]
async fn a_caller_that_reads_nothing_is_read_no_further_and_then_closed() {
    let served = Served::start("write_timeout = '200ms'").await;
    let mut caller = served.caller().await;
    let echo = packet(
        request("$echo", "Ljava/lang/Object;"),
        ("x".repeat(1 << 20),),
    );
    let flood = async {
        for sent in 0..256 {
            if caller.0.write_all(&echo).await.is_err() {
                return Some(sent);
            }
        }
        None
    };
    assert!(soon("the flood's end", flood).await.is_some());
}

#[tokio::test]
async fn a_request_that_stops_halfway_or_is_no_packet_ends_its_connection() {
    let served = Served::start("request_timeout = '100ms'").await;
    let whole = packet(request("twice", "I"), (4,));
    for rest in [&whole[..20], b"ls\r\n"] {
        let mut caller = served.caller().await;
        assert_eq!(
            caller
                .call(request("twice", "I"), (4,))
                .await
                .value::<i32>(),
            8
        );
        caller.send(rest).await;
        assert!(caller.next().await.is_none());
    }
}

#[tokio::test]
async fn a_protocol_that_is_not_named_is_not_served() {
    let served = Served::start("protocols = 'GRPC'").await;
    let mut caller = served.caller().await;
    caller.send(&packet(request("twice", "I"), (4,))).await;
    assert!(caller.next().await.is_none());

    let served = Served::start("protocols = ['dubbo']").await;
    let mut caller = served.caller().await;
    caller.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await;
    assert!(caller.next().await.is_none());
}
