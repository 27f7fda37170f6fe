//! Generates the consumer's half: the async stub and its blocking twin.

use proc_macro2::TokenStream;

use super::model::Service;

/// The stubs' own methods. An rpc with one of these names gets a `_` after it in the stubs.
pub(super) const RESERVED: &[&str] = &["new", "clone"];

pub(super) fn generate(_service: &Service) -> TokenStream {
    TokenStream::new()
}
