//! W3C trace context.

use http::{HeaderMap, HeaderName, HeaderValue};

/// The W3C trace parent.
pub const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");
/// The W3C trace state.
pub const TRACESTATE: HeaderName = HeaderName::from_static("tracestate");
/// The length of a version 00 `traceparent`, which later versions may extend.
const PARENT_LEN: usize = 55;

/// A well-formed `traceparent`, with the `tracestate` that came with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceContext(std::sync::Arc<Headers>);

#[derive(Debug, PartialEq, Eq)]
struct Headers {
    parent: HeaderValue,
    state: Vec<HeaderValue>,
}

impl TraceContext {
    /// Reads the context of a request. A malformed one counts as none, as the standard says.
    #[doc(hidden)]
    pub fn read(headers: &HeaderMap) -> Option<Self> {
        let parent = super::metadata::find(headers, &TRACEPARENT)?;
        is_well_formed(parent.to_str().ok()?).then(|| {
            Self(std::sync::Arc::new(Headers {
                parent: parent.clone(),
                state: headers.get_all(TRACESTATE).iter().cloned().collect(),
            }))
        })
    }

    /// Writes the context to a request, unless that has a `traceparent` of its own.
    #[doc(hidden)]
    pub fn write(&self, headers: &mut HeaderMap) {
        if !headers.contains_key(TRACEPARENT) {
            headers.insert(TRACEPARENT, self.0.parent.clone());
            for state in &self.0.state {
                headers.append(TRACESTATE, state.clone());
            }
        }
    }

    /// The whole `traceparent` value.
    pub fn traceparent(&self) -> &str {
        self.0.parent.to_str().expect("checked when read")
    }

    /// The trace's id: 32 hexadecimal digits.
    pub fn trace_id(&self) -> &str {
        &self.traceparent()[3..35]
    }

    /// The id of the caller's span: 16 hexadecimal digits.
    pub fn parent_id(&self) -> &str {
        &self.traceparent()[36..52]
    }
}

fn is_well_formed(parent: &str) -> bool {
    let mut fields = parent.split('-');
    let mut hex = |digits: usize| {
        let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        fields
            .next()
            .filter(|field| field.len() == digits && field.bytes().all(is_digit))
    };
    let (Some(version), Some(trace), Some(span), Some(_flags)) = (hex(2), hex(32), hex(16), hex(2))
    else {
        return false;
    };
    let is_set = |id: &str| id.bytes().any(|digit| digit != b'0');
    version != "ff"
        && (version != "00" || parent.len() == PARENT_LEN)
        && is_set(trace)
        && is_set(span)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(parent: &str) -> Option<TraceContext> {
        TraceContext::read(&HeaderMap::from_iter([(
            TRACEPARENT,
            parent.parse().unwrap(),
        )]))
    }

    #[test]
    fn only_well_formed_parents_are_read() {
        let (trace, span) = ("ab".repeat(16), "cd".repeat(8));
        let context = read(&format!("00-{trace}-{span}-01")).unwrap();
        assert_eq!((context.trace_id(), context.parent_id()), (&*trace, &*span));
        assert!(read(&format!("01-{trace}-{span}-01-more")).is_some());
        for bad in [
            format!("00-{trace}-{span}-01-more"),
            format!("ff-{trace}-{span}-01"),
            format!("00-{}-{span}-01", "0".repeat(32)),
            format!("00-{}-{span}-01", trace.to_uppercase()),
            format!("00-{trace}-{span}"),
        ] {
            assert_eq!(read(&bad), None, "{bad}");
        }
    }
}
