//! Runs the example against a collector of the test's own.

use std::process::Stdio;
use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::trace::v1::Span;
use penstock_provider::{Config, Provider, Request, Response, Service, Status};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::mpsc;
use tonic::transport::Endpoint;
use tonic_prost::ProstCodec;

struct Collector(mpsc::Sender<Span>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        let scopes = request
            .into_inner()
            .resource_spans
            .into_iter()
            .flat_map(|resource| resource.scope_spans);
        for span in scopes.flat_map(|scope| scope.spans) {
            self.0.send(span).await.unwrap();
        }
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

#[tokio::test]
async fn a_call_s_span_continues_the_caller_s_trace() {
    let (sender, mut spans) = mpsc::channel(16);
    let collector = Provider::from_config(Config::new().listen("127.0.0.1:0"))
        .service(Service::tonic(TraceServiceServer::new(Collector(sender))))
        .start()
        .await
        .unwrap();
    let mut example = Command::new(env!("CARGO_BIN_EXE_penstock-opentelemetry-example"))
        .env_clear()
        .env("PENSTOCK_LISTEN", "127.0.0.1:0")
        .env(
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            format!("http://{}", collector.address()),
        )
        .env("OTEL_BSP_SCHEDULE_DELAY", "10")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(example.stdout.take().unwrap()).lines();
    let address = lines.next_line().await.unwrap().unwrap();

    let channel = Endpoint::from_shared(format!("http://{address}"))
        .unwrap()
        .connect()
        .await
        .unwrap();
    let mut client = tonic::client::Grpc::new(channel);
    let mut request = Request::new(());
    let parent = format!("00-{}-{}-01", "ab".repeat(16), "cd".repeat(8));
    request
        .metadata_mut()
        .insert("traceparent", parent.parse().unwrap());
    client.ready().await.unwrap();
    let path = "/greeter.v1.Greeter/Greet".parse().unwrap();
    client
        .unary(request, path, ProstCodec::<(), ()>::default())
        .await
        .unwrap();

    let mut next = async || {
        tokio::time::timeout(Duration::from_secs(60), spans.recv())
            .await
            .unwrap()
            .unwrap()
    };
    let mut both = [next().await, next().await];
    both.sort_by(|a, b| a.name.cmp(&b.name));
    let [child, call] = both;
    assert_eq!(
        [&child.name, &call.name],
        ["compose", "greeter.v1.Greeter/Greet"]
    );
    assert_eq!(
        (&call.trace_id[..], &call.parent_span_id[..]),
        (&[0xab; 16][..], &[0xcd; 8][..])
    );
    assert_eq!(
        (child.trace_id, child.parent_span_id),
        (call.trace_id, call.span_id)
    );
    assert!(
        call.attributes
            .iter()
            .any(|attribute| attribute.key == "queue_wait_us")
    );
}
