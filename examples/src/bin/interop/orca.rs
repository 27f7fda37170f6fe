//! Load reports in the ORCA format, whose figures the caller dictates.

use std::time::Duration;

use parking_lot::Mutex;
use penstock_provider::metadata::{MetadataMap, MetadataValue};
use penstock_provider::{CallContext, ReplySender, Request, Status};
use prost::Message;

use crate::generated::grpc::testing::TestOrcaReport;
use crate::generated::xds::service::orca::v3::{
    OpenRcaService, OrcaLoadReport, OrcaLoadReportRequest,
};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

/// Streams the report that it was last given.
#[derive(Default)]
pub(crate) struct Reporter(Mutex<OrcaLoadReport>);

impl Reporter {
    pub(crate) fn set(&self, figures: TestOrcaReport) {
        *self.0.lock() = report(figures);
    }
}

impl OpenRcaService for Reporter {
    fn stream_core_metrics(
        &self,
        request: Request<OrcaLoadReportRequest>,
        replies: ReplySender<OrcaLoadReport>,
    ) -> Result<(), Status> {
        let call = CallContext::of(&request);
        let asked = request.into_inner().report_interval.unwrap_or_default();
        let interval = Duration::try_from(asked).unwrap_or_default();
        loop {
            let report = self.0.lock().clone();
            replies.send(report)?;
            call.cancellation()
                .wait_timeout(interval.max(SHORTEST_INTERVAL));
        }
    }
}

/// The trailer that carries one call's report.
pub(crate) fn trailers(figures: TestOrcaReport) -> MetadataMap {
    let value = MetadataValue::from_bytes(&report(figures).encode_to_vec());
    let mut trailers = MetadataMap::new();
    trailers.insert_bin("endpoint-load-metrics-bin", value);
    trailers
}

fn report(figures: TestOrcaReport) -> OrcaLoadReport {
    OrcaLoadReport {
        cpu_utilization: figures.cpu_utilization,
        mem_utilization: figures.memory_utilization,
        request_cost: figures.request_cost,
        utilization: figures.utilization,
    }
}
