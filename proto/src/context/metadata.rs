//! Looking for the entries that every call is asked for, and few have.

use http::{HeaderMap, HeaderName, HeaderValue};

/// As [`HeaderMap::get`]. A call has few entries, and comparing their names is quicker than
/// hashing one.
#[inline]
pub fn find<'a>(metadata: &'a HeaderMap, name: &HeaderName) -> Option<&'a HeaderValue> {
    let mut entries = metadata.iter();
    entries.find_map(|(key, value)| (key == name).then_some(value))
}
