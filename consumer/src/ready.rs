//! Waiting until a provider is ready.

use std::time::{Duration, Instant};

use penstock_proto::settings::ConfigError;
use penstock_registry::Endpoint;

use crate::cluster::LONGEST_WAIT;
use crate::consumer::Core;
use crate::directory::Listing;
use crate::transport::Reach;
use crate::{ConnectError, Consumer};

/// Once one provider is ready, `check` gives the others this long, so that the first calls spread.
const STRAGGLERS: Duration = Duration::from_secs(1);

impl Consumer {
    /// The ready providers of a service, by its full proto name, once discovery has answered and
    /// connections have had their chance. Fails if there is none.
    pub async fn providers(&self, service: &str) -> Result<Vec<Endpoint>, ConnectError> {
        let declared = self
            .core
            .declared
            .iter()
            .find(|info| info.name() == service);
        let service = self.service(service, declared.map_or(service, |info| info.java_name()))?;
        until_ready(&self.core, service.listing())
            .await
            .map_err(no_provider)?;
        let listed = service.listing().current();
        let ready = listed
            .providers
            .iter()
            .filter(|(_, peer)| matches!(peer.reach(), Reach::Ready));
        Ok(ready
            .map(|(endpoint, _)| Endpoint::clone(endpoint))
            .collect())
    }

    pub(crate) async fn checked(self) -> Result<Self, ConnectError> {
        let core = &self.core;
        let services = core.declared.iter();
        let services =
            services.map(|info| Ok((info, self.service(info.name(), info.java_name())?)));
        let services = services.collect::<Result<Vec<_>, ConfigError>>()?;
        if core.config.check == Some(false) {
            return Ok(self);
        }
        let hint = "; set `check = false` to start without one";
        if let Some(listing) = core.common_listing.get() {
            let ready = until_ready(core, listing).await;
            ready.map_err(|cause| no_provider(cause + hint))?;
        }
        for (info, service) in services.iter().filter(|_| core.discovery.is_per_service()) {
            let ready = until_ready(core, service.listing()).await;
            let name = info.name();
            ready.map_err(|cause| no_provider(format!("for {name}, {cause}{hint}")))?;
        }
        Ok(self)
    }
}

/// Waits until a provider is ready and the others have had their chance, or says why none is.
async fn until_ready(core: &Core, listing: &Listing) -> Result<(), String> {
    let mut give_up = Instant::now() + LONGEST_WAIT;
    loop {
        let changed = core.changes.next();
        {
            let listed = listing.current();
            let reaches: Vec<_> = listed
                .providers
                .iter()
                .map(|(_, peer)| peer.reach())
                .collect();
            let is_ready = reaches.iter().any(|reach| matches!(reach, Reach::Ready));
            let is_connecting = reaches
                .iter()
                .any(|reach| matches!(reach, Reach::Connecting));
            let now = Instant::now();
            if now >= give_up || (listed.answered && !is_connecting) {
                return if is_ready {
                    Ok(())
                } else {
                    Err(listed.explain(reaches))
                };
            }
            if is_ready {
                give_up = give_up.min(now + STRAGGLERS);
            }
        }
        tokio::select! {
            () = changed => {}
            () = core.runtime.sleep_until(give_up) => {}
        }
    }
}

fn no_provider(cause: String) -> ConnectError {
    ConnectError::NoProvider { cause }
}
