//! From a [`Provider`] to its pools, routes and listener.

use std::sync::Arc;
use std::time::Duration;

use penstock_proto::net::InProcess;
use penstock_proto::settings::ConfigError;

use super::handle::ProviderHandle;
use super::layer::{self, PoolLayer};
use super::provider::Provider;
use super::shutdown::{Running, shutdown_signal};
use crate::config::Plan;
use crate::dispatch::{Dispatcher, states_by_pool};
use crate::error::StartError;
use crate::executor::Pools;
use crate::handler::Service;
use crate::ops::{Announcing, Health, Preparation, Resolver, built_in_services};
use crate::protocol::{Grpc, Port, Stack};
use crate::transport::{Listener, Transport};

impl Provider {
    /// Starts serving on the current tokio runtime, and returns once calls can be answered.
    pub async fn start(self) -> Result<ProviderHandle, StartError> {
        let mut startup = Startup::new(self)?;
        let listen = &startup.plan.server.listen;
        // Before the pools start, whose threads may take long over their state.
        let listener = (Listener::bind(listen).await).map_err(|cause| StartError::Listen {
            key: "listen",
            address: listen.to_string(),
            cause,
        })?;
        let local_addr = listener.local_addr();
        let address = local_addr.map_or_else(|| listen.to_string(), |bound| bound.to_string());

        let announcer = startup.provider.announcer.take();
        let announcing = Announcing::prepare(
            announcer,
            &startup.plan,
            &startup.provider.services,
            local_addr,
            &mut startup.built_in,
        )?;
        let rule_source = startup.provider.rule_source.take();
        let mut running = startup.serve(listener, &address).await?;
        tracing::info!("listening on {address}");
        if let Some(announcing) = announcing {
            let source = rule_source.or_else(|| announcing.rules());
            running.operations.follow_rules(source, &announcing).await;
            match announcing.start(running.health.clone()).await {
                Ok(announced) => running.announced = Some(announced),
                Err(error) => {
                    running.close().await;
                    return Err(error);
                }
            }
        }
        Ok(ProviderHandle::new(running, address, local_addr))
    }

    /// Serves until SIGTERM or SIGINT, and then shuts down gracefully.
    ///
    /// A stuck handler is left behind when `shutdown_grace` ends. For the report of what was cut off,
    /// use [`shutdown_signal`] and [`Self::start`].
    pub async fn serve(self) -> Result<(), StartError> {
        let signal = shutdown_signal()?;
        let provider = self.start().await?;
        signal.await;
        provider.shutdown().await;
        Ok(())
    }

    /// Starts the pools with no listener, as a tower layer for a server of your own.
    pub async fn into_layer(self) -> Result<PoolLayer, StartError> {
        let startup = Startup::new(self)?;
        if startup.plan.server.registry.is_some() || startup.provider.announcer.is_some() {
            let cause =
                "a layer cannot tell where or when it serves; let the provider listen itself";
            return Err(ConfigError::new(cause).at("registry").into());
        }
        let (running, stack) = startup.assemble(Host::Layer).await?;
        Ok(PoolLayer::new(
            stack,
            ProviderHandle::new(running, String::new(), None),
        ))
    }

    /// Starts serving with no socket, for a consumer in this process, as in a test.
    ///
    /// Pools, hooks and limits work as over a network; `listen`, `[tls]`, `[admin]` and the registry
    /// are left out. The provider stops once the connector, its clones and their connections are gone.
    pub async fn start_in_process(self) -> Result<InProcess, StartError> {
        let mut startup = Startup::new(self)?;
        (startup.plan.server.tls, startup.plan.server.admin) = (None, None);
        let (connector, incoming) = InProcess::pair();
        let mut running = startup.serve(Listener::InProcess(incoming), "").await?;
        tokio::spawn(async move {
            running.until_disconnected().await;
            running.close().await;
        });
        Ok(connector)
    }
}

/// Whose server the calls come through.
enum Host<'a> {
    /// With its address.
    Own(&'a str),
    Layer,
}

/// A provider whose settings have been checked.
struct Startup {
    provider: Provider,
    resolver: Arc<Resolver>,
    plan: Plan,
    health: Health,
    /// The provider's own services.
    built_in: Vec<Service>,
}

impl Startup {
    fn new(provider: Provider) -> Result<Self, StartError> {
        let declared = provider.services.iter().map(Service::declare);
        let resolver = Arc::new(Resolver {
            declared: declared.collect::<Result<_, _>>()?,
            env: std::env::vars_os().collect(),
            env_prefix: provider.env_prefix.clone(),
        });
        Ok(Self {
            plan: resolver.resolve(provider.config.clone())?,
            health: Health::new(provider.services.iter().map(Service::name)),
            built_in: Vec::new(),
            resolver,
            provider,
        })
    }

    /// Serves every protocol on a listener of our own.
    async fn serve(mut self, listener: Listener, address: &str) -> Result<Running, StartError> {
        let services = &self.provider.services;
        self.built_in
            .extend(built_in_services(services, &self.health)?);
        let plan = self.plan.server.clone();
        #[cfg(feature = "json")]
        let json = crate::protocol::Json::new(services.iter().chain(&self.built_in), &plan);
        #[cfg(feature = "json")]
        if services.iter().any(Service::is_described_by_hand) {
            json.check()?;
        }
        #[cfg(feature = "tls")]
        let tls = (plan.tls.as_ref().map(crate::transport::Acceptor::new)).transpose()?;
        #[cfg(feature = "tls")]
        (self.provider.collectors).extend(tls.as_ref().map(|tls| tls.collector()));
        let has_hooks = self.provider.hooks.run_on_io_threads()
            || !self.provider.layers.is_empty()
            || plan.access_log;
        let (mut running, stack) = self.assemble(Host::Own(address)).await?;
        let port = Port::new(
            &plan,
            stack,
            has_hooks,
            #[cfg(feature = "json")]
            json.into(),
        );
        let transport = Transport::new(
            &plan,
            port,
            &running.dispatcher.usage,
            running.closing.subscribe(),
            #[cfg(feature = "tls")]
            tls,
        );
        running.listener = Some(tokio::spawn(listener.serve(transport)));
        Ok(running)
    }

    /// Starts all that lies behind the protocols.
    async fn assemble(self, host: Host<'_>) -> Result<(Running, Stack), StartError> {
        let (address, deadline_lead, serves_json) = match host {
            Host::Own(address) => (address, Duration::ZERO, cfg!(feature = "json")),
            Host::Layer => ("", layer::LEAD, false),
        };
        let Self {
            provider,
            plan,
            health,
            ..
        } = self;
        let preparation =
            Preparation::new(&plan, self.resolver, provider.file, provider.collectors).await?;
        let mut services = provider.services;
        let pools = Pools::start(states_by_pool(&plan, &services)).await?;
        let keeps_uri = services.iter().any(|service| service.opaque.is_some());
        services.extend(self.built_in);
        let dispatcher = Arc::new(Dispatcher::new(
            &plan,
            &services,
            pools,
            provider.hooks,
            deadline_lead,
        ));

        for service in &plan.services {
            tracing::info!("{}", plan.describe(service));
        }
        for warning in &plan.warnings {
            tracing::warn!("{warning}");
        }
        for method in dispatcher.unfiltered() {
            tracing::warn!(
                "filters skip {method}, which is async code that runs `direct`; give it a pool, or \
                 call `never_direct` on its service"
            );
        }
        let operations = preparation.start(&plan, &dispatcher, &health, address);
        let grpc = Grpc {
            dispatcher: dispatcher.clone(),
            compression: plan.server.compression,
            keeps_uri,
            serves_json,
        };
        let running = Running::new(dispatcher, health, operations, &plan.server);
        Ok((running, Stack::new(grpc, provider.layers)))
    }
}
