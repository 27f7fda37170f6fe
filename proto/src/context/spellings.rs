//! The capitals in the names of Java's attachments, which metadata cannot hold.
//!
//! Dubbo's Triple protocol keeps them in one more entry: a percent-encoded JSON object from each
//! name in lower case to its spelling. That entry stands for them on every protocol.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use tonic::metadata::MetadataMap;

/// The entry that holds the [`Spellings`].
pub const SPELLINGS: HeaderName = HeaderName::from_static("tri-header-convert");

/// Has the entry that `name` is in lower case reach Java as `name`.
///
/// Metadata's names have no capitals, and Java tells `traceId` from `traceid`. A byte array is
/// named without its `-bin`.
///
/// ```
/// let mut request = penstock_proto::Request::new(());
/// request.metadata_mut().insert("traceid", "7".parse().unwrap());
/// penstock_proto::wire::keep_capitals(request.metadata_mut(), "traceId");
/// ```
pub fn keep_capitals(metadata: &mut MetadataMap, name: &str) {
    let mut spellings = Spellings::read(metadata.as_ref());
    spellings.add(name);
    spellings.write(metadata.as_mut());
}

/// The names with capitals among one call's or reply's attachments.
#[derive(Clone, Debug, Default)]
pub struct Spellings(BTreeMap<String, String>);

impl Spellings {
    /// Those that `metadata` holds. What is malformed is left out.
    pub fn read(metadata: &HeaderMap) -> Self {
        let mut spellings = Self::default();
        if let Some(value) = super::metadata::find(metadata, &SPELLINGS) {
            let json = percent_decode(value.as_bytes()).decode_utf8_lossy();
            // No header's name has a quote, and the object's keys follow from its values.
            let strings = json.split('"').skip(1).step_by(2);
            strings.for_each(|name| spellings.add(name));
        }
        spellings
    }

    /// Notes a name, if it has capitals and metadata can hold it without them.
    pub fn add(&mut self, name: &str) {
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) && HeaderName::try_from(name).is_ok()
        {
            self.0.insert(name.to_ascii_lowercase(), name.to_owned());
        }
    }

    /// The attachment's name for an entry of metadata: as it was spelt, and without `-bin`.
    pub fn of<'a>(&'a self, name: &'a HeaderName) -> &'a str {
        let name = name.as_str();
        let name = name.strip_suffix("-bin").unwrap_or(name);
        self.0.get(name).map_or(name, String::as_str)
    }

    /// Puts them in `metadata`, in place of those that it has, unless there are none.
    pub fn write(&self, metadata: &mut HeaderMap) {
        if self.0.is_empty() {
            return;
        }
        let pair = |(lower, spelt)| format!("\"{lower}\":\"{spelt}\"");
        let json = format!("{{{}}}", Vec::from_iter(self.0.iter().map(pair)).join(","));
        let encoded = utf8_percent_encode(&json, NON_ALPHANUMERIC).to_string();
        let value = HeaderValue::try_from(encoded).expect("it is percent-encoded");
        metadata.insert(SPELLINGS, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_are_read_and_written_as_java_has_them() {
        let java = "%7B%22traceid%22%3A%22traceId%22%7D";
        let mut metadata = MetadataMap::new();
        for name in ["traceId", "plain", "No Name\""] {
            keep_capitals(&mut metadata, name);
        }
        assert_eq!(metadata.as_ref()[SPELLINGS], java);
        keep_capitals(&mut metadata, "X-Blob");
        let spellings = Spellings::read(metadata.as_ref());
        for (name, spelt) in [("traceid", "traceId"), ("x-blob-bin", "X-Blob"), ("a", "a")] {
            assert_eq!(spellings.of(&HeaderName::from_static(name)), spelt);
        }
    }
}
