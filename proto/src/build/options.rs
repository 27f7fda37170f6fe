//! Reads `(penstock.service)` and `(penstock.method)`, and checks them as a provider will.

use penstock_threadpool::Model;
use prost_reflect::{DynamicMessage, FileDescriptor, MethodDescriptor, ServiceDescriptor, Value};
use prost_types::method_options::IdempotencyLevel;

use super::Error;
use super::sources::Sources;
use crate::settings::{self, ConfigError, PoolSettings};

/// Field numbers of `options` in `ServiceDescriptorProto` and `MethodDescriptorProto`.
const SERVICE_OPTIONS: i32 = 3;
const METHOD_OPTIONS: i32 = 4;

#[derive(Default)]
pub(super) struct Options {
    /// Configuration keys and their values.
    pub(super) pool: Vec<(String, String)>,
    pub(super) idempotent: bool,
    settings: PoolSettings,
}

pub(super) fn of_service(service: &ServiceDescriptor, sources: &Sources) -> Result<Options, Error> {
    let owner = Owner {
        name: service.full_name(),
        file: service.parent_file(),
        path: [service.path(), &[SERVICE_OPTIONS]].concat(),
        sources,
    };
    owner.read(&service.options(), "penstock.service", &Options::default())
}

pub(super) fn of_method(
    method: &MethodDescriptor,
    service: &Options,
    sources: &Sources,
) -> Result<Options, Error> {
    let owner = Owner {
        name: method.full_name(),
        file: method.parent_file(),
        path: [method.path(), &[METHOD_OPTIONS]].concat(),
        sources,
    };
    let mut options = owner.read(&method.options(), "penstock.method", service)?;
    let standard = method.method_descriptor_proto().options.as_ref();
    options.idempotent |= standard.is_some_and(|standard| {
        standard.idempotency_level() != IdempotencyLevel::IdempotencyUnknown
    });
    Ok(options)
}

/// The service or method whose options are read.
struct Owner<'a> {
    name: &'a str,
    file: FileDescriptor,
    path: Vec<i32>,
    sources: &'a Sources,
}

impl Owner<'_> {
    fn read(
        &self,
        all: &DynamicMessage,
        extension: &str,
        parent: &Options,
    ) -> Result<Options, Error> {
        let mut options = Options::default();
        let ours = all
            .extensions()
            .find(|(found, _)| found.full_name() == extension);
        let Some((extension, Value::Message(ours))) = ours else {
            return Ok(options);
        };
        let place = |fields: &[u32]| {
            let numbers = std::iter::once(extension.number()).chain(fields.iter().copied());
            let mut path = self.path.clone();
            path.extend(numbers.map(u32::cast_signed));
            format!("{}: {}", self.sources.place(&self.file, &path), self.name)
        };
        for (field, value) in ours.fields() {
            let text = match value {
                Value::Bool(idempotent) if field.name() == "idempotent" => {
                    options.idempotent = *idempotent;
                    continue;
                }
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            settings::set_key(&mut options.settings, field.name(), &text)
                .map_err(|cause| Error::at(place(&[field.number()]), cause))?;
            options.pool.push((field.name().to_owned(), text));
        }
        if let Some((first, _)) = ours.fields().next() {
            let place = place(&[first.number()]);
            let warning = check(&options.settings, &parent.settings);
            if let Some(warning) = warning.map_err(|cause| Error::at(&place, cause))? {
                println!("cargo::warning={place}: {warning}");
            }
        }
        Ok(options)
    }
}

/// Refuses what is wrong whatever the configuration adds, and gives any warning.
fn check(own: &PoolSettings, parent: &PoolSettings) -> Result<Option<String>, ConfigError> {
    own.check()?;
    let mut settings = PoolSettings::layered([own, parent]);
    if own.is_empty() || settings.pool.is_some() || settings.is_direct() {
        return Ok(None);
    }
    if settings.threadpool.is_some() {
        return Ok(settings.spec(Model::Limited)?.warning());
    }
    // The model, and with it the default for `threads`, is the configuration's to choose.
    settings.threads.get_or_insert(usize::MAX);
    settings.spec(Model::Limited).map(|_| None)
}
