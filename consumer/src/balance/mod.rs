//! Picking a provider for a call.

mod alias;
mod builtin;
mod candidates;
mod ring;

use std::sync::Arc;

use penstock_proto::settings::{ConfigError, one_of};

pub use builtin::Adaptive;
pub(crate) use candidates::Choices;
pub use candidates::{Candidate, Candidates};

/// Picks the provider for an attempt. Name yours with [`ConsumerBuilder::load_balancer`].
///
/// [`ConsumerBuilder::load_balancer`]: crate::ConsumerBuilder::load_balancer
pub trait LoadBalancer: Send + Sync + 'static {
    /// Picks one of `candidates`, of which there is always at least one. This must not block.
    fn pick<'a>(&self, candidates: &Candidates<'a>) -> &'a Candidate;
}

type Factory = Arc<dyn Fn() -> Arc<dyn LoadBalancer> + Send + Sync>;

/// The balancers that `loadbalance` can name.
pub(crate) struct Balancers(Vec<(String, Factory)>);

impl Default for Balancers {
    fn default() -> Self {
        fn entry<B: LoadBalancer + Default>(name: &str) -> (String, Factory) {
            (name.to_owned(), Arc::new(|| Arc::new(B::default())))
        }
        Self(vec![
            entry::<Adaptive>("adaptive"),
            entry::<builtin::Random>("random"),
            entry::<builtin::RoundRobin>("roundrobin"),
            entry::<builtin::LeastActive>("leastactive"),
            entry::<builtin::ShortestResponse>("shortestresponse"),
            entry::<builtin::ConsistentHash>("consistenthash"),
        ])
    }
}

impl Balancers {
    pub(crate) fn add(&mut self, name: String, balancer: Arc<dyn LoadBalancer>) {
        self.0.insert(0, (name, Arc::new(move || balancer.clone())));
    }

    /// The balancer for one method.
    pub(crate) fn make(&self, name: &str) -> Result<Arc<dyn LoadBalancer>, ConfigError> {
        let choices: Vec<_> = self.0.iter().map(|(name, make)| (&**name, make)).collect();
        let make = one_of("balancer", name, &choices).map_err(ConfigError::new)?;
        Ok(make())
    }
}
