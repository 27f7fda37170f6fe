//! Asks a server for its descriptors.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::stream;
use penstock_proto::{Code, Status};
use prost::Message;
use prost_reflect::DescriptorPool;
use prost_types::FileDescriptorProto;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_reflection::pb::v1::{ServerReflectionRequest, ServerReflectionResponse};

use super::{Client, Event, Method};
use crate::failure::{Failure, Result};

/// Their messages are the same on the wire.
const VERSIONS: [&str; 2] = [
    "grpc.reflection.v1.ServerReflection",
    "grpc.reflection.v1alpha.ServerReflection",
];

/// The most that is fetched for one service.
const MOST_FILES: usize = 10_000;
const MOST_BYTES: usize = 256 << 20;

pub(crate) struct Reflection {
    method: Method,
    services: Vec<String>,
    pool: DescriptorPool,
}

impl Reflection {
    /// Lists the services, in the newest version that the server has.
    pub(super) async fn start(client: &Client, service: Option<&str>) -> Result<Self> {
        for method in client.reflection(VERSIONS, service).await? {
            match ask(&method, MessageRequest::ListServices(String::new())).await {
                Ok(MessageResponse::ListServicesResponse(list)) => {
                    return Ok(Self {
                        method,
                        services: list.service.into_iter().map(|s| s.name).collect(),
                        pool: DescriptorPool::new(),
                    });
                }
                Ok(_) => return Err(unusable("it did not list its services")),
                Err(status) if status.code() == Code::Unimplemented => {}
                Err(status) => return Err(Failure::from(status).during("reflection")),
            }
        }
        Err(Failure::failed(
            "the server has no reflection; give its .proto file with --proto",
        ))
    }

    pub(super) fn services(&self) -> &[String] {
        &self.services
    }

    /// Descriptors that include the service's file, and all that it imports.
    pub(super) async fn describe(&mut self, service: &str) -> Result<DescriptorPool> {
        if self.pool.get_service_by_name(service).is_some() {
            return Ok(self.pool.clone());
        }
        let mut files: HashMap<String, FileDescriptorProto> = HashMap::new();
        let mut bytes = 0;
        let mut wanted = vec![MessageRequest::FileContainingSymbol(service.to_owned())];
        while let Some(question) = wanted.pop() {
            let is_known =
                |name| files.contains_key(name) || self.pool.get_file_by_name(name).is_some();
            if matches!(&question, MessageRequest::FileByFilename(name) if is_known(name)) {
                continue;
            }
            for file in self.fetch(question).await? {
                if !files.contains_key(file.name()) {
                    let imports = file.dependency.iter().cloned();
                    wanted.extend(imports.map(MessageRequest::FileByFilename));
                    bytes += file.encoded_len();
                    files.insert(file.name().to_owned(), file);
                }
            }
            if files.len() > MOST_FILES || bytes > MOST_BYTES {
                let limit = format!("{MOST_FILES} files or {} MiB", MOST_BYTES >> 20);
                return Err(unusable(format_args!("{service} takes more than {limit}")));
            }
        }
        let added = self.pool.add_file_descriptor_protos(files.into_values());
        added.map_err(unusable)?;
        Ok(self.pool.clone())
    }

    async fn fetch(&self, question: MessageRequest) -> Result<Vec<FileDescriptorProto>> {
        let (subject, is_file) = match &question {
            MessageRequest::FileByFilename(name) => (name.clone(), true),
            MessageRequest::FileContainingSymbol(name) => (name.clone(), false),
            _ => unreachable!("only files are fetched"),
        };
        let files = match ask(&self.method, question).await {
            Ok(MessageResponse::FileDescriptorResponse(answer)) => answer.file_descriptor_proto,
            Err(status) if status.code() != Code::NotFound => {
                return Err(Failure::from(status).during("reflection"));
            }
            _ => Vec::new(),
        };
        let files = files
            .iter()
            .map(|file| FileDescriptorProto::decode(&file[..]));
        let mut files: Vec<_> = files
            .collect::<std::result::Result<_, _>>()
            .map_err(unusable)?;
        if !files.iter().any(|file| !is_file || file.name() == subject) {
            // Servers often leave out the well-known types.
            let built_in = DescriptorPool::global().get_file_by_name(&subject);
            let file = built_in.ok_or_else(|| unusable(format_args!("it lacks {subject}")))?;
            files.push(file.file_descriptor_proto().clone());
        }
        Ok(files)
    }
}

fn unusable(cause: impl std::fmt::Display) -> Failure {
    Failure::failed(format_args!(
        "the server's reflection is unusable: {cause}; give its .proto file with --proto"
    ))
}

async fn ask(
    method: &Method,
    question: MessageRequest,
) -> std::result::Result<MessageResponse, Status> {
    let request = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(question),
    };
    let mut reply = Bytes::new();
    let keep = |event: Event<'_>| {
        if let Event::Reply(message) = event {
            reply = message;
        }
        Ok::<(), Status>(())
    };
    let requests = stream::iter([Ok(request.encode_to_vec().into())]);
    method.call(requests, keep).await?;
    let reply = ServerReflectionResponse::decode(reply).map(|reply| reply.message_response);
    match reply.map_err(|error| Status::internal(error.to_string()))? {
        Some(MessageResponse::ErrorResponse(error)) => {
            Err(Status::new(error.error_code.into(), error.error_message))
        }
        Some(answer) => Ok(answer),
        None => Err(Status::internal("the answer is empty")),
    }
}
