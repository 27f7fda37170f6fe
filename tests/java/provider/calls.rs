//! Calls that succeed, in each form.

use std::time::Duration;

use http::HeaderMap;
use penstock_examples::lab::v1::Payload;
use penstock_proto::java::hessian::{Map, Value};
use penstock_proto::wire::dubbo::{Event, Request, Serialization};
use penstock_proto::wire::{Load, header, keep_capitals};
use penstock_provider::metadata::{MetadataMap, MetadataValue};
use penstock_tests::eventually;
use prost::Message;

use super::caller::{packet, request, written};
use super::desk::{STRING, Served};

pub(super) const GENERIC: &str = "Ljava/lang/String;[Ljava/lang/String;[Ljava/lang/Object;";

/// The arguments of `$invoke`.
pub(super) fn generic(
    method: &str,
    types: &[&str],
    arguments: Vec<Value>,
) -> (String, Option<Vec<String>>, Vec<Value>) {
    let types = Some(Vec::from_iter(types.iter().map(|it| it.to_string())));
    (method.into(), types.filter(|it| !it.is_empty()), arguments)
}

#[tokio::test]
async fn each_overload_and_kind_of_handler_answers() {
    for served in Served::both("").await {
        let mut caller = served.caller().await;
        let hello = || ("h\u{e9}llo \u{1f600}".to_owned(),);
        assert_eq!(
            caller
                .call(request("text", STRING), hello())
                .await
                .value::<String>(),
            hello().0
        );
        assert_eq!(
            caller
                .call(request("text", STRING), (None::<String>,))
                .await
                .value::<Value>(),
            Value::Null
        );
        assert_eq!(
            caller
                .call(request("text", "J"), (7i64,))
                .await
                .value::<String>(),
            "(7,)"
        );
        assert_eq!(
            caller
                .call(request("text", "JZ"), (7i64, true))
                .await
                .value::<String>(),
            "(7, true)"
        );
        assert_eq!(
            caller
                .call(request("later", STRING), hello())
                .await
                .value::<String>(),
            hello().0
        );
        assert_eq!(
            caller
                .call(request("later", "I"), (4,))
                .await
                .value::<i32>(),
            4
        );
        assert_eq!(
            caller
                .call(request("twice", "I"), (4,))
                .await
                .value::<i32>(),
            8
        );
        let large = caller.call(request("make", "I"), (3 << 20,)).await;
        assert_eq!(large.value::<bytes::Bytes>(), vec![7; 3 << 20]);
    }
}

#[tokio::test]
async fn a_generic_call_finds_its_overload_by_types_or_by_count() {
    let served = Served::start("").await;
    let mut caller = served.caller().await;
    let mut invoke = async |types: &[&str], arguments| {
        caller
            .call(
                request("$invoke", GENERIC),
                generic("text", types, arguments),
            )
            .await
    };
    assert_eq!(
        invoke(&["long"], vec![7.into()]).await.value::<String>(),
        "(7,)"
    );
    assert_eq!(
        invoke(&[], vec![7.into(), true.into()])
            .await
            .value::<String>(),
        "(7, true)"
    );
    let unclear = invoke(&[], vec![7.into()]).await.rejected(60);
    assert!(
        unclear.contains("(java.lang.String) or (long)"),
        "{unclear}"
    );
    invoke(&["long"], vec![7.into(), 8.into()])
        .await
        .rejected(40);
}

#[tokio::test]
async fn a_proto_service_answers_in_protobuf_under_either_spelling_of_its_method() {
    for served in Served::both("").await {
        let mut caller = served.caller().await;
        for (method, len) in [("Echo", 0), ("echo", 100_000)] {
            let payload = Payload {
                data: vec![1; len].into(),
                sequence: 0,
            };
            let request = Request {
                serialization: Serialization::PROTOBUF,
                interface: "lab.v1.Workload",
                wants_load: true,
                ..request(method, "Llab/v1/Payload;")
            };
            caller
                .send(&written(|it| {
                    it.request(request, payload.encode_to_vec().into(), usize::MAX)
                        .unwrap()
                }))
                .await;
            let answer = caller.answer().await;
            assert_eq!(
                Load::parse(&answer.reply.metadata[header::LOAD])
                    .unwrap()
                    .max_threads(),
                200
            );
            assert_eq!(Payload::decode(answer.bytes()).unwrap(), payload);
        }
    }
}

#[tokio::test]
async fn a_generic_call_reaches_a_proto_method_with_a_map_or_json_text() {
    for served in Served::both("").await {
        let mut caller = served.caller().await;
        let request = Request {
            interface: "lab.v1.Workload",
            ..request("$invoke", GENERIC)
        };
        let map = Map::new(None, [("sequence".into(), 7.into())]).into();
        for argument in [map, Value::from(r#"{"sequence": 7}"#)] {
            let answer = caller
                .call(request, generic("Echo", &[], vec![argument]))
                .await;
            assert_eq!(answer.value::<Value>().get("sequence"), Some("7".into()));
        }
        let doubled = (0..40).fold(Value::Null, |it, _| vec![it.clone(), it].into());
        let bomb = caller
            .call(request, generic("Echo", &[], vec![doubled]))
            .await;
        assert!(bomb.rejected(40).contains("written out"));
        let wrong = caller
            .call(request, generic("Echo", &[], vec![true.into()]))
            .await;
        assert!(wrong.rejected(40).contains("lab.v1.Payload"));
    }
}

#[tokio::test]
async fn attachments_keep_their_capitals_and_bytes_both_ways() {
    let mut sent = MetadataMap::new();
    sent.insert("traceid", "7".parse().unwrap());
    sent.insert_bin("blob-bin", MetadataValue::from_bytes(&[0, 255]));
    keep_capitals(&mut sent, "traceId");
    for served in Served::both("").await {
        let mut caller = served.caller().await;
        let request = Request {
            metadata: sent.as_ref(),
            ..request("mirror", "")
        };
        let bytes = packet(request, ());
        assert!(bytes.windows(7).any(|it| it == b"traceId"));
        caller.send(&bytes).await;
        let answer = caller.answer().await;
        assert_eq!(&answer.reply.metadata, sent.as_ref() as &HeaderMap);
        assert!(!answer.value::<bool>());
        let timeout = Some(Duration::from_secs(60));
        assert!(
            caller
                .call(Request { timeout, ..request }, ())
                .await
                .value::<bool>()
        );
    }
}

#[tokio::test]
async fn calls_whose_heads_repeat_each_keep_their_own_arguments_and_attachments() {
    let served = Served::start("").await;
    let mut caller = served.caller().await;
    for number in 0..200 {
        let twice = caller.call(request("twice", "I"), (number,)).await;
        assert_eq!(twice.value::<i32>(), 2 * number);

        let metadata = HeaderMap::from_iter([("user".parse().unwrap(), (number % 20).into())]);
        let timeout = (number % 3 == 0).then_some(Duration::from_secs(60));
        let mirror = Request {
            metadata: &metadata,
            timeout,
            ..request("mirror", "")
        };
        let answer = caller.call(mirror, ()).await;
        assert_eq!(answer.reply.metadata["user"], metadata["user"]);
        assert_eq!(answer.value::<bool>(), timeout.is_some());
    }
}

#[tokio::test]
async fn heartbeats_and_echoes_are_answered_with_no_thread_and_no_token() {
    let served =
        Served::start("[services.'demo.Desk']\nthreadpool = 'fixed'\nthreads = 1\ntoken = 's3'")
            .await;
    let mut caller = served.caller().await;
    caller
        .send(&packet(
            Request {
                token: Some("s3"),
                ..request("hold", "")
            },
            (),
        ))
        .await;
    eventually("the only thread is held", || {
        served.desk.gate.arrivals() == 1
    })
    .await;
    caller
        .send(&written(|writer| writer.heartbeat(u64::MAX)))
        .await;
    let (answer, _) = caller.next().await.unwrap();
    assert_eq!(
        (answer.event(), answer.header.id),
        (Some(Event::Answer), u64::MAX)
    );
    let echo = request("$echo", "Ljava/lang/Object;");
    assert_eq!(
        caller.call(echo, (vec![1, 2],)).await.value::<Vec<i32>>(),
        [1, 2]
    );
    caller
        .call(
            Request {
                interface: "demo.Other",
                ..echo
            },
            (1,),
        )
        .await
        .rejected(60);
}

#[tokio::test]
async fn one_way_calls_get_no_answer_and_outlive_their_connection_and_time_out() {
    for served in
        Served::both("[services.'demo.Desk']\nthreadpool = 'fixed'\nthreads = 1\nqueues = 9").await
    {
        let mut caller = served.caller().await;
        let one_way = Request {
            is_two_way: false,
            timeout: Some(Duration::from_millis(1)),
            ..request("hold", "")
        };
        let unknown = Request {
            method: "absent",
            ..one_way
        };
        caller
            .send(
                &[
                    packet(one_way, ()),
                    packet(one_way, ()),
                    packet(unknown, ()),
                ]
                .concat(),
            )
            .await;
        let echo = Request {
            id: 9,
            ..request("$echo", "Ljava/lang/Object;")
        };
        assert_eq!(caller.call(echo, (1,)).await.id, 9);
        tokio::io::AsyncWriteExt::shutdown(&mut caller.0)
            .await
            .unwrap();
        assert!(caller.next().await.is_none());
        served.desk.gate.open();
        eventually("both have run", || served.desk.runs() == 2).await;
    }
}
