//! The services that every provider has. They run `direct`, so a full pool never silences them.

mod health;
#[cfg(feature = "reflection")]
mod reflection;

pub use health::Health;

use crate::{ConfigError, Service};

/// All of them, but for those that the application brings its own of.
pub(crate) fn services(own: &[Service], health: &Health) -> Result<Vec<Service>, ConfigError> {
    let mut services = vec![health.service()];
    #[cfg(feature = "reflection")]
    services.extend(reflection::services(own.iter().chain(&services))?);
    services.retain(|service| own.iter().all(|own| own.name() != service.name()));
    Ok(services)
}
