//! The lab: calls that block, spin, stream or fail on request, for trying thread models.

mod generated {
    penstock_proto::include_protos!("lab");
}

pub use generated::lab::v1;

/// Plain tonic clients and servers for the same messages, to compare with and test against.
#[allow(missing_docs)]
pub mod plain {
    tonic::include_proto!("lab.v1");

    /// The encoded descriptors of `lab.proto`.
    pub const DESCRIPTOR_SET: &[u8] = tonic::include_file_descriptor_set!("lab.v1");
}
