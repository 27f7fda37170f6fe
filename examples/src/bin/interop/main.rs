//! Both sides of the standard gRPC interop cases. `peers/grpc-go/run` sets them against grpc-go.

mod consumer;
mod orca;
mod provider;

mod generated {
    penstock_proto::include_protos!("interop");
}

use std::error::Error;
use std::path::PathBuf;

use clap::Parser;

use crate::generated::grpc::testing::Payload;

// Metadata that the server sends back, as a header and as a trailer.
const ECHO_INITIAL: &str = "x-grpc-test-echo-initial";
const ECHO_TRAILING: &str = "x-grpc-test-echo-trailing-bin";

/// Plays either side of the standard gRPC interop cases.
#[derive(Parser)]
#[command(name = "interop")]
enum Side {
    /// Serves grpc.testing.TestService, and prints its address once it is ready
    Provider {
        /// The provider's configuration, in TOML
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Runs one case against a server
    Consumer {
        /// Use TLS, and trust the authorities in this file
        #[arg(long, value_name = "FILE")]
        ca: Option<PathBuf>,
        address: String,
        case: consumer::Case,
    },
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    match Side::parse() {
        Side::Provider { config } => provider::serve(&config).await,
        Side::Consumer { ca, address, case } => consumer::run(case, &address, ca).await,
    }
}

fn zeros(size: usize) -> Payload {
    let body = vec![0; size];
    Payload { body }
}
