//! The server of the interop cases, on the default pool.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use penstock_provider::metadata::MetadataMap;
use penstock_provider::{
    CallContext, Provider, ReplySender, Request, RequestStream, Response, Status, shutdown_signal,
};

use crate::generated::grpc::testing::{
    EchoStatus, Empty, Payload, SimpleRequest, SimpleResponse, StreamingInputCallRequest,
    StreamingInputCallResponse, StreamingOutputCallRequest, StreamingOutputCallResponse,
    TestService, TestServiceService,
};
use crate::generated::xds::service::orca::v3::OpenRcaServiceService;
use crate::orca::{self, Reporter};
use crate::{ECHO_INITIAL, ECHO_TRAILING, zeros};

const LARGEST_PAYLOAD: usize = 4 << 20;

pub(crate) async fn serve(config: &Path) -> Result<(), Box<dyn Error>> {
    let reporter = Arc::new(Reporter::default());
    let provider = Provider::from_file(config)?
        .service(OpenRcaServiceService::from_arc(reporter.clone()))
        .service(TestServiceService::new(Interop { reporter }));
    let stop = shutdown_signal()?;
    let handle = provider.start().await?;
    println!("{}", handle.address());
    stop.await;
    handle.shutdown().await;
    Ok(())
}

struct Interop {
    reporter: Arc<Reporter>,
}

impl TestService for Interop {
    fn empty_call(&self, _: Request<Empty>) -> Result<Response<Empty>, Status> {
        Ok(Response::new(Empty {}))
    }

    fn unary_call(
        &self,
        request: Request<SimpleRequest>,
    ) -> Result<Response<SimpleResponse>, Status> {
        let headers = echo_metadata(&request);
        let call = CallContext::of(&request);
        let request = request.into_inner();
        if let Some(figures) = request.orca_per_query_report {
            call.add_trailers(orca::trailers(figures));
        }
        end_as_asked(request.response_status)?;
        let server_id = request.fill_server_id.then(|| process::id().to_string());
        let mut response = Response::new(SimpleResponse {
            payload: Some(payload(request.response_size)?),
            server_id: server_id.unwrap_or_default(),
        });
        *response.metadata_mut() = headers;
        Ok(response)
    }

    fn streaming_output_call(
        &self,
        request: Request<StreamingOutputCallRequest>,
        replies: ReplySender<StreamingOutputCallResponse>,
    ) -> Result<(), Status> {
        answer(request.into_inner(), &replies)
    }

    fn streaming_input_call(
        &self,
        request: Request<RequestStream<StreamingInputCallRequest>>,
    ) -> Result<Response<StreamingInputCallResponse>, Status> {
        let mut total = 0;
        for message in request.into_inner() {
            total += message?.payload.map_or(0, |payload| payload.body.len());
        }
        let aggregated_payload_size = i32::try_from(total)
            .map_err(|_| Status::out_of_range("the payloads add up to 2 GiB or more"))?;
        Ok(Response::new(StreamingInputCallResponse {
            aggregated_payload_size,
        }))
    }

    fn full_duplex_call(
        &self,
        request: Request<RequestStream<StreamingOutputCallRequest>>,
        replies: ReplySender<StreamingOutputCallResponse>,
    ) -> Result<(), Status> {
        let headers = echo_metadata(&request);
        if !headers.is_empty() {
            replies.send_metadata(headers)?;
        }
        for message in request.into_inner() {
            let mut message = message?;
            if let Some(figures) = message.orca_oob_report.take() {
                self.reporter.set(figures);
            }
            answer(message, &replies)?;
        }
        Ok(())
    }
}

/// Adds the trailer that the caller wants back, and returns the header that it wants back.
fn echo_metadata<T>(request: &Request<T>) -> MetadataMap {
    let (mut headers, mut trailers) = (MetadataMap::new(), MetadataMap::new());
    if let Some(value) = request.metadata().get(ECHO_INITIAL) {
        headers.insert(ECHO_INITIAL, value.clone());
    }
    if let Some(value) = request.metadata().get_bin(ECHO_TRAILING) {
        trailers.insert_bin(ECHO_TRAILING, value.clone());
    }
    CallContext::of(request).add_trailers(trailers);
    headers
}

fn end_as_asked(status: Option<EchoStatus>) -> Result<(), Status> {
    match status {
        Some(EchoStatus { code, message }) if code != 0 => Err(Status::new(code.into(), message)),
        _ => Ok(()),
    }
}

fn answer(
    request: StreamingOutputCallRequest,
    replies: &ReplySender<StreamingOutputCallResponse>,
) -> Result<(), Status> {
    end_as_asked(request.response_status)?;
    for parameters in request.response_parameters {
        let interval = parameters.interval_us.try_into().unwrap_or(0);
        thread::sleep(Duration::from_micros(interval));
        let payload = Some(payload(parameters.size)?);
        replies.send(StreamingOutputCallResponse { payload })?;
    }
    Ok(())
}

fn payload(size: i32) -> Result<Payload, Status> {
    match usize::try_from(size) {
        Ok(size @ ..=LARGEST_PAYLOAD) => Ok(zeros(size)),
        _ => Err(Status::invalid_argument(format!(
            "a payload has 0 to {LARGEST_PAYLOAD} bytes, not {size}"
        ))),
    }
}
