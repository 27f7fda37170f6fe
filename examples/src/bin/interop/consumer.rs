//! The client of the interop cases. A case that fails panics, or returns the status.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use penstock_consumer::{CallSettings, Config, Consumer, RawMessage, TlsConfig};
use penstock_proto::metadata::{MetadataMap, MetadataValue};
use penstock_proto::{Code, Request, Status};

use crate::generated::grpc::testing::{
    EchoStatus, Empty, Payload, ResponseParameters, SimpleRequest, StreamingInputCallRequest,
    StreamingOutputCallRequest, TestServiceStub, UnimplementedServiceStub,
};
use crate::{ECHO_INITIAL, ECHO_TRAILING, zeros};

// The cases fix these sizes.
const LARGE_REQUEST: usize = 271_828;
const LARGE_REPLY: usize = 314_159;
const REQUEST_SIZES: [usize; 4] = [27_182, 8, 1_828, 45_904];
const REPLY_SIZES: [usize; 4] = [31_415, 9, 2_653, 58_979];
const SOAK_ITERATIONS: usize = 10;

const SPECIAL_MESSAGE: &str = "\t\ntest with whitespace\r\nand Unicode BMP ☺ and non-BMP 😈\t\n";

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum Case {
    EmptyUnary,
    LargeUnary,
    ClientStreaming,
    ServerStreaming,
    PingPong,
    EmptyStream,
    TimeoutOnSleepingServer,
    CancelAfterBegin,
    CancelAfterFirstResponse,
    StatusCodeAndMessage,
    SpecialStatusMessage,
    CustomMetadata,
    UnimplementedMethod,
    UnimplementedService,
    RpcSoak,
    ChannelSoak,
}

pub(crate) async fn run(
    case: Case,
    address: &str,
    ca: Option<PathBuf>,
) -> Result<(), Box<dyn Error>> {
    let patient = CallSettings::new().timeout(Duration::from_secs(30));
    let mut config = Config::new().address(address).defaults(patient);
    if let Some(ca) = ca {
        config = config.tls(TlsConfig::new(ca));
    }
    let connect = || Consumer::from_config(config.clone()).connect();
    let consumer = connect().await?;
    let stub = &TestServiceStub::new(&consumer);
    match case {
        Case::EmptyUnary => drop(stub.empty_call(Empty {}).await?),
        Case::LargeUnary => large_unary(stub).await?,
        Case::ClientStreaming => client_streaming(stub).await?,
        Case::ServerStreaming => server_streaming(stub).await?,
        Case::PingPong => ping_pong(stub, REQUEST_SIZES.len()).await?,
        Case::EmptyStream => ping_pong(stub, 0).await?,
        Case::TimeoutOnSleepingServer => {
            assert_code(call_sleeping_server(stub).await, Code::DeadlineExceeded);
        }
        Case::CancelAfterBegin => cancel_after_begin(&consumer).await?,
        Case::CancelAfterFirstResponse => cancel_after_first_response(stub).await?,
        Case::StatusCodeAndMessage => echoed_status(stub, "test status message").await?,
        Case::SpecialStatusMessage => echoed_status(stub, SPECIAL_MESSAGE).await?,
        Case::CustomMetadata => custom_metadata(stub).await?,
        Case::UnimplementedMethod => {
            let method = consumer.method("/grpc.testing.TestService/UnimplementedCall");
            assert_code(method.unary(RawMessage::new("")).await, Code::Unimplemented);
        }
        Case::UnimplementedService => {
            let stub = UnimplementedServiceStub::new(&consumer);
            assert_code(stub.unimplemented_call(Empty {}).await, Code::Unimplemented);
        }
        Case::RpcSoak => {
            for _ in 0..SOAK_ITERATIONS {
                large_unary(stub).await?;
            }
        }
        Case::ChannelSoak => {
            for _ in 0..SOAK_ITERATIONS {
                large_unary(&TestServiceStub::new(connect().await?)).await?;
            }
        }
    }
    Ok(())
}

async fn large_unary(stub: &TestServiceStub) -> Result<(), Status> {
    let reply = stub.unary_call(large_request()).await?.into_inner();
    assert_zeros(reply.payload, LARGE_REPLY);
    Ok(())
}

async fn client_streaming(stub: &TestServiceStub) -> Result<(), Status> {
    let mut upload = stub.streaming_input_call(()).await?;
    for size in REQUEST_SIZES {
        let payload = Some(zeros(size));
        upload.send(StreamingInputCallRequest { payload }).await?;
    }
    let reply = upload.finish().await?.into_inner();
    assert_eq!(reply.aggregated_payload_size, 74_922);
    Ok(())
}

async fn server_streaming(stub: &TestServiceStub) -> Result<(), Status> {
    let request = asking_for(&REPLY_SIZES, 0);
    let mut replies = stub.streaming_output_call(request).await?.into_inner();
    for size in REPLY_SIZES {
        assert_zeros(replies.message().await?.and_then(|r| r.payload), size);
    }
    assert!(replies.message().await?.is_none());
    Ok(())
}

async fn ping_pong(stub: &TestServiceStub, turns: usize) -> Result<(), Status> {
    let (mut requests, mut replies) = stub.full_duplex_call(()).await?;
    for (request_size, size) in REQUEST_SIZES.into_iter().zip(REPLY_SIZES).take(turns) {
        requests.send(asking_for(&[size], request_size)).await?;
        assert_zeros(replies.message().await?.and_then(|r| r.payload), size);
    }
    requests.finish();
    assert!(replies.message().await?.is_none());
    Ok(())
}

async fn call_sleeping_server(stub: &TestServiceStub) -> Result<(), Status> {
    let mut request = Request::new(());
    request.set_timeout(Duration::from_millis(1));
    let (mut requests, mut replies) = stub.full_duplex_call(request).await?;
    // If the deadline beats this, the replies say so.
    let _ = requests.send(asking_for(&[], REQUEST_SIZES[0])).await;
    replies.message().await.map(drop)
}

async fn cancel_after_begin(consumer: &Consumer) -> Result<(), Status> {
    // Dropping an `Upload` leaves nothing to read a status from, so this opens the call in halves.
    let method = consumer.method("/grpc.testing.TestService/StreamingInputCall");
    let (requests, mut replies) = method.bidi_streaming(()).await?;
    drop(requests);
    assert_code(replies.message().await, Code::Cancelled);
    Ok(())
}

async fn cancel_after_first_response(stub: &TestServiceStub) -> Result<(), Status> {
    let (mut requests, mut replies) = stub.full_duplex_call(()).await?;
    let size = REPLY_SIZES[0];
    requests.send(asking_for(&[size], REQUEST_SIZES[0])).await?;
    assert_zeros(replies.message().await?.and_then(|r| r.payload), size);
    drop(requests);
    assert_code(replies.message().await, Code::Cancelled);
    Ok(())
}

async fn echoed_status(stub: &TestServiceStub, message: &str) -> Result<(), Status> {
    let response_status = Some(EchoStatus {
        code: Code::Unknown.into(),
        message: message.to_owned(),
    });
    let unary = stub.unary_call(SimpleRequest {
        response_status: response_status.clone(),
        ..SimpleRequest::default()
    });
    assert_eq!(assert_code(unary.await, Code::Unknown).message(), message);

    let (mut requests, mut replies) = stub.full_duplex_call(()).await?;
    let request = StreamingOutputCallRequest {
        response_status,
        ..StreamingOutputCallRequest::default()
    };
    requests.send(request).await?;
    requests.finish();
    let status = assert_code(replies.message().await, Code::Unknown);
    assert_eq!(status.message(), message);
    Ok(())
}

async fn custom_metadata(stub: &TestServiceStub) -> Result<(), Status> {
    let header = MetadataValue::from_static("test_initial_metadata_value");
    let trailer = MetadataValue::from_bytes(&[0xab; 3]);
    let mut metadata = MetadataMap::new();
    metadata.insert(ECHO_INITIAL, header.clone());
    metadata.insert_bin(ECHO_TRAILING, trailer.clone());

    let request = Request::from_parts(metadata.clone(), Default::default(), large_request());
    let response = stub.unary_call(request).await?;
    assert_eq!(response.metadata().get(ECHO_INITIAL), Some(&header));
    assert_eq!(response.metadata().get_bin(ECHO_TRAILING), Some(&trailer));

    let request = Request::from_parts(metadata, Default::default(), ());
    let (mut requests, mut replies) = stub.full_duplex_call(request).await?;
    let request = asking_for(&[LARGE_REPLY], LARGE_REQUEST);
    requests.send(request).await?;
    requests.finish();
    assert_eq!(replies.headers().await?.get(ECHO_INITIAL), Some(&header));
    let reply = replies.message().await?;
    assert_zeros(reply.and_then(|r| r.payload), LARGE_REPLY);
    assert!(replies.message().await?.is_none());
    let echoed = replies.trailers().and_then(|t| t.get_bin(ECHO_TRAILING));
    assert_eq!(echoed, Some(&trailer));
    Ok(())
}

fn large_request() -> SimpleRequest {
    SimpleRequest {
        response_size: LARGE_REPLY as i32,
        payload: Some(zeros(LARGE_REQUEST)),
        ..SimpleRequest::default()
    }
}

fn asking_for(reply_sizes: &[usize], request_size: usize) -> StreamingOutputCallRequest {
    let parameters = |&size| ResponseParameters {
        size: size as i32,
        interval_us: 0,
    };
    StreamingOutputCallRequest {
        response_parameters: reply_sizes.iter().map(parameters).collect(),
        payload: Some(zeros(request_size)),
        ..StreamingOutputCallRequest::default()
    }
}

#[track_caller]
fn assert_zeros(payload: Option<Payload>, size: usize) {
    assert!(payload == Some(zeros(size)), "expected {size} zero bytes");
}

#[track_caller]
fn assert_code<T>(result: Result<T, Status>, code: Code) -> Status {
    let Err(status) = result else {
        panic!("expected {code:?}, but the call succeeded");
    };
    assert_eq!(status.code(), code, "{status:?}");
    status
}
