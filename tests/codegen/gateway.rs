//! The provider's JSON calls and reflection, on a service of an edition.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use penstock::provider::{Config, Provider};
use penstock::{Code, Request, Response, Status};
use penstock_proto::dynamic::pools;
use penstock_proto::prost_types::{
    Any, DescriptorProto, FileDescriptorProto, FileDescriptorSet, Timestamp,
};
use penstock_tests::{LabProvider, channel};
use prost::Message;
use serde_json::{Value, json};
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_types::{ErrorDetails, StatusExt};

use crate::post::v1::{Desk, DeskService, Parcel};

struct Clerk;

impl Desk for Clerk {
    fn weigh(&self, request: Request<Parcel>) -> Result<Response<Parcel>, Status> {
        let mut parcel = request.into_inner();
        match parcel.label() {
            "refused" => {
                let details = ErrorDetails::with_bad_request_violation("grams", "too many");
                return Err(Status::with_error_details(Code::OutOfRange, "no", details));
            }
            "lost" => return Err(Status::not_found("no")),
            "odd" => {
                let (type_url, value) = ("x/far.Ghost".to_owned(), vec![8, 1]);
                parcel.contents.push(Any { type_url, value });
                let (seconds, nanos) = (i64::MIN, 0);
                parcel.sent = Some(Timestamp { seconds, nanos });
            }
            _ => {}
        }
        Ok(Response::new(parcel))
    }
}

/// Beside the lab, whose types `Desk` does not import.
async fn start() -> LabProvider {
    let provider = Provider::from_config(Config::new().listen("127.0.0.1:0"));
    LabProvider::serve(provider.service(DeskService::new(Clerk))).await
}

async fn weigh(provider: &LabProvider, parcel: &Value) -> Value {
    let url = format!("http://{}/post.v1.Desk/Weigh", provider.address());
    let request = http::Request::post(url).header("content-type", "application/json");
    let request = request.body(Full::<Bytes>::from(parcel.to_string()));
    let client = Client::builder(TokioExecutor::new()).build_http();
    let response = client.request(request.unwrap()).await.unwrap();
    serde_json::from_slice(&response.collect().await.unwrap().to_bytes()).unwrap()
}

#[tokio::test]
async fn an_edition_takes_json_and_an_any_holds_the_types_of_every_service() {
    let parcel = json!({
        "grams": 0, "id": 7, "expanded": [3, 4], "size": { "width": 5 },
        "contents": [
            { "@type": "x/lab.v1.Payload", "sequence": "2" },
            { "@type": "x/google.protobuf.Duration", "value": "3s" },
        ],
    });
    assert_eq!(weigh(&start().await, &parcel).await, parcel);
}

#[tokio::test]
async fn what_json_cannot_express_costs_nothing_else() {
    let expected = json!({
        "id": 7, "label": "odd", "sent": { "seconds": i64::MIN.to_string() },
        "contents": [{ "@type": "x/far.Ghost", "@value": "CAE=" }],
    });
    let parcel = json!({ "id": 7, "label": "odd" });
    assert_eq!(weigh(&start().await, &parcel).await, expected);
}

#[tokio::test]
async fn an_error_has_its_details() {
    let provider = start().await;
    let details = json!([{
        "@type": "type.googleapis.com/google.rpc.BadRequest",
        "fieldViolations": [{ "field": "grams", "description": "too many" }],
    }]);
    assert_eq!(
        weigh(&provider, &json!({ "label": "refused" })).await,
        json!({ "status": "400", "code": "OUT_OF_RANGE", "message": "no", "details": details })
    );
    assert_eq!(
        weigh(&provider, &json!({ "label": "lost" })).await,
        json!({ "status": "404", "code": "NOT_FOUND", "message": "no" })
    );
}

#[tokio::test]
async fn reflection_serves_an_edition_as_one() {
    let provider = start().await;
    let mut client = ServerReflectionClient::new(channel(provider.address()).await);
    let question = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::FileContainingSymbol("post.v1.Desk".into())),
    };
    let answers = client.server_reflection_info(tokio_stream::once(question));
    let answer = answers.await.unwrap().into_inner().message().await.unwrap();
    let Some(MessageResponse::FileDescriptorResponse(files)) = answer.unwrap().message_response
    else {
        panic!("no file came");
    };
    // `syntax` and then `edition`, which prost's types lack.
    assert!(files.file_descriptor_proto[0].ends_with(b"editions\x70\xe8\x07"));
}

#[test]
fn sets_that_disagree_about_a_file_or_a_type_each_keep_their_own() {
    let set = |file: &str, message: &str| {
        let message = DescriptorProto {
            name: Some(message.to_owned()),
            ..DescriptorProto::default()
        };
        let file = vec![FileDescriptorProto {
            name: Some(file.to_owned()),
            message_type: vec![message],
            ..FileDescriptorProto::default()
        }];
        Bytes::from(FileDescriptorSet { file }.encode_to_vec())
    };
    let names = [("a", "A"), ("a", "B"), ("b", "A"), ("c", "C")];
    let sets = names.map(|(file, message)| set(file, message));
    let pools = pools(&sets);
    let pool = |index: usize| pools[&sets[index]].as_ref().unwrap();
    for (index, (file, message)) in names.into_iter().enumerate() {
        let found = pool(index).get_message_by_name(message).unwrap();
        assert_eq!(found.parent_file().name(), file);
    }
    assert!(pool(0).get_message_by_name("C").is_some());
}

#[tokio::test]
async fn descriptors_that_are_given_by_hand_are_checked_at_the_start() {
    let unlinked = FileDescriptorProto {
        name: Some("a.proto".to_owned()),
        dependency: vec!["missing.proto".to_owned()],
        ..Default::default()
    };
    let file = vec![unlinked];
    for (set, cause) in [
        (vec![0xff], "a descriptor set is unusable"),
        (FileDescriptorSet { file }.encode_to_vec(), "missing.proto"),
    ] {
        let provider = Provider::new().service(DeskService::new(Clerk).descriptor_set(set));
        let error = provider.start_in_process().await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
