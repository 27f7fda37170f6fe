//! Marks the methods that the build script chose to make `async`.

use super::Error;
use super::model::Service;

/// Each name is a service or a method, in full or without its package.
pub(super) fn mark(services: &mut [&mut Service], names: &[String]) -> Result<(), Error> {
    for name in names {
        // gRPC paths and prost's paths are both natural ways to write a method.
        let wanted = name.trim_start_matches(['.', '/']).replace('/', ".");
        let mut known = Vec::new();
        for (index, service) in services.iter().enumerate() {
            known.push((service.full_name.clone(), index, None));
            for (position, method) in service.methods.iter().enumerate() {
                let full_name = format!("{}.{}", service.full_name, method.proto_name);
                known.push((full_name, index, Some(position)));
            }
        }
        let suffix = format!(".{wanted}");
        let mut found: Vec<_> = known.iter().filter(|entry| entry.0 == wanted).collect();
        if found.is_empty() {
            found.extend(known.iter().filter(|entry| entry.0.ends_with(&suffix)));
        }
        match found[..] {
            [&(_, index, chosen)] => {
                for (position, method) in services[index].methods.iter_mut().enumerate() {
                    method.is_async |= chosen.is_none_or(|chosen| chosen == position);
                }
            }
            [] => {
                let known = known.iter().map(|entry| entry.0.as_str());
                return Err(Error::at("async_methods", unknown(&wanted, known)));
            }
            _ => {
                let choices: Vec<&str> = found.iter().map(|entry| entry.0.as_str()).collect();
                let cause = format!(
                    "`{name}` is ambiguous; write one of: {}",
                    choices.join(", ")
                );
                return Err(Error::at("async_methods", cause));
            }
        }
    }
    Ok(())
}

/// Offers a name with as many parts as the user wrote.
fn unknown<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> String {
    let dots = wanted.matches('.').count();
    let tails = known.map(|full_name| match full_name.rmatch_indices('.').nth(dots) {
        Some((at, _)) => &full_name[at + 1..],
        None => full_name,
    });
    crate::settings::unknown("service or method", wanted, tails)
}
