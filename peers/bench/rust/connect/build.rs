use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto/lab.proto");
    let descriptors = PathBuf::from(env::var("OUT_DIR")?).join("lab.binpb");
    let mut compiler = protox::Compiler::new(["../../proto"])?;
    let encoded = compiler
        .open_file("lab.proto")?
        .encode_file_descriptor_set();
    fs::write(&descriptors, encoded)?;
    connectrpc_build::Config::new()
        .descriptor_set(descriptors)
        .files(&["lab.proto"])
        .generate_json(false)
        .emit_rerun_directives(false)
        .include_file("_connectrpc.rs")
        .compile()?;
    Ok(())
}
