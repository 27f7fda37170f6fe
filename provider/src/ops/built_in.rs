//! The services that every provider has. They run `direct`, so a full pool never silences them.

use penstock_proto::settings::ConfigError;

use super::health::Health;
use crate::handler::Service;

/// All of them, but for those that the application brings its own of.
pub(crate) fn built_in_services(
    own: &[Service],
    health: &Health,
) -> Result<Vec<Service>, ConfigError> {
    let mut services = vec![health.service()];
    #[cfg(feature = "reflection")]
    services.extend(super::reflection::services(
        own.iter().chain(&services),
        own.iter().any(Service::is_described_by_hand),
    )?);
    services.retain(|service| own.iter().all(|own| own.name() != service.name()));
    Ok(services)
}
