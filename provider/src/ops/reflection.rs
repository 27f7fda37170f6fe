//! Server reflection, `v1` and `v1alpha`.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use penstock_proto::settings::ConfigError;
use tonic::Status;
use tonic_reflection::pb::{v1, v1alpha};
use tonic_reflection::server::{Builder, Error};

use crate::handler::{Handler, HandlerFuture, Service};

const V1: &str = v1::server_reflection_server::SERVICE_NAME;
const V1_ALPHA: &str = v1alpha::server_reflection_server::SERVICE_NAME;

/// Both versions, which list the given services that have descriptors. With `checks`, a mistake in
/// those is found now.
pub(super) fn services<'a>(
    services: impl Iterator<Item = &'a Service>,
    checks: bool,
) -> Result<[Service; 2], ConfigError> {
    let described = services.filter(|service| !service.descriptor_set.is_empty());
    let (mut names, mut sets): (BTreeSet<String>, BTreeSet<Bytes>) = described
        .map(|service| (service.name().to_owned(), service.descriptor_set.clone()))
        .unzip();
    names.extend([V1, V1_ALPHA].map(String::from));
    sets.extend([v1::FILE_DESCRIPTOR_SET, v1alpha::FILE_DESCRIPTOR_SET].map(Bytes::from_static));
    let unusable = |error| ConfigError::new(format!("a descriptor set is unusable: {error}"));
    // They hold every descriptor, decoded, so they wait for their first call.
    let servers = Arc::new(LazyLock::new(move || {
        build(&names, &sets).map_err(unusable)
    }));
    if checks && let Err(error) = &**servers {
        return Err(error.clone());
    }
    Ok([(0, V1), (1, V1_ALPHA)].map(|(index, name)| {
        let servers = servers.clone();
        let handler = move |input| -> HandlerFuture {
            match (**servers).as_ref().map(|it| it[index].opaque.as_deref()) {
                Ok(Some(Handler::Async(server))) => server(input),
                Ok(_) => unreachable!("a tonic service has one async handler"),
                Err(error) => {
                    Box::pin(std::future::ready(Err(Status::internal(error.to_string()))))
                }
            }
        };
        Service::opaque(name, Handler::Async(Box::new(handler)))
    }))
}

fn build(names: &BTreeSet<String>, sets: &BTreeSet<Bytes>) -> Result<[Service; 2], Error> {
    let builder = || {
        let builder = Builder::configure().include_reflection_service(false);
        let builder = names.iter().fold(builder, Builder::with_service_name);
        (sets.iter().map(|set| &set[..]))
            .fold(builder, Builder::register_encoded_file_descriptor_set)
    };
    Ok([
        Service::tonic(builder().build_v1()?),
        Service::tonic(builder().build_v1alpha()?),
    ])
}
