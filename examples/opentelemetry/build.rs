//! Generates the provider's half of the greeter.

fn main() -> Result<(), penstock_proto::build::Error> {
    let builder = penstock_proto::build::Builder::new().consumer(false);
    builder.compile(&["../proto/greeter.proto"], &["../proto"])
}
