//! Finds the enum values to which prost would give one Rust name.

use std::collections::{HashMap, HashSet};

use heck::ToUpperCamelCase;
use prost_reflect::EnumDescriptor;

use super::Error;
use super::sources::Sources;

/// The first such pair, as an error at the second value.
pub(super) fn clash(sources: &Sources) -> Option<Error> {
    let mut enums = sources.pool.all_enums();
    enums.find_map(|found| clash_in(&found, sources))
}

fn clash_in(found: &EnumDescriptor, sources: &Sources) -> Option<Error> {
    let prefix = found.name().to_upper_camel_case();
    let (mut numbers, mut variants) = (HashSet::new(), HashMap::new());
    // An alias gets no variant.
    let mut values = found.values().filter(|it| numbers.insert(it.number()));
    values.find_map(|value| {
        let whole = value.name().to_upper_camel_case();
        let stripped =
            (whole.strip_prefix(&prefix)).filter(|it| it.starts_with(char::is_uppercase));
        let variant = stripped.unwrap_or(&whole);
        let first = variants.insert(variant.to_owned(), value.name().to_owned())?;
        Some(Error::at(
            sources.place(&found.parent_file(), value.path()),
            format_args!(
                "{first} and {} would both be `{prefix}::{variant}` in Rust; rename one",
                value.name()
            ),
        ))
    })
}
