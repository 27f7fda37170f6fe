//! The one way in for every protocol.

use std::sync::Arc;
use std::time::{Duration, Instant};

use penstock_proto::CallScope;
use penstock_proto::settings::Forwarding;
use penstock_proto::wire::{Framer, TraceContext};
use penstock_threadpool::Class;
use tonic::{Request, Status};
use tracing::Span;

use super::handle::CallHandle;
use super::hooks::{Hooks, Interceptor};
use super::route::{Export, Route};
use super::router::Router;
use super::span;
use crate::call::{Call, Deadline, Inbound, MethodState, RequestHead, ServerState, Usage};
use crate::config::Plan;
use crate::executor::{Pools, Unserved, contain};
use crate::handler::{CallContext, Input, Service};

#[derive(Debug)]
pub(crate) struct Dispatcher {
    pub(crate) router: Router,
    pub(crate) pools: Pools,
    /// Counts the calls to services and methods that do not exist.
    pub(crate) unrouted: Arc<MethodState>,
    pub(crate) usage: Usage,
    hooks: Arc<Hooks>,
    forwarding: Forwarding,
    /// How much sooner than the caller's our deadline is, to beat the timer of a server around us.
    deadline_lead: Duration,
}

impl Dispatcher {
    /// `services` are those of the plan, in its order, and then the provider's own.
    pub(crate) fn new(
        plan: &Plan,
        services: &[Service],
        pools: Pools,
        hooks: Hooks,
        deadline_lead: Duration,
    ) -> Self {
        let server = Arc::new(ServerState::new(&plan.server, pools.clone()));
        let hooks = Arc::new(hooks);
        let kinds = Default::default();
        let export = |(index, service)| Export::new(index, service, plan, &server, &hooks, &kinds);
        Self {
            router: Router::new(services.iter().enumerate().map(export).collect()),
            pools,
            unrouted: MethodState::unrouted(server),
            usage: Usage::new(&plan.server),
            hooks,
            forwarding: plan.server.forward_metadata.clone(),
            deadline_lead,
        }
    }

    pub(crate) fn server(&self) -> &ServerState {
        self.unrouted.server()
    }

    /// Starts a call: interceptors, lookup, limits, admission and placement.
    ///
    /// `framer` wraps its replies. A call that cannot start has a handle too, which yields why.
    pub(crate) fn start(
        &self,
        mut head: RequestHead,
        inbound: impl FnOnce(Arc<Call>) -> Inbound,
        framer: Framer,
    ) -> CallHandle {
        let intercepted = self.intercept(&self.hooks.interceptors, &mut head);
        // Hooks may change the group or the version, so the export is chosen after them.
        let found = intercepted.and_then(|()| self.route(&head).map_err(Unserved::mark));
        let route = match found {
            Ok(route) => route,
            Err(status) => return self.reject(&head, status),
        };
        let mut handle = CallHandle::new(self.open(&head, Some(route)));
        handle.is_behind_timer = !self.deadline_lead.is_zero();
        let input = Input {
            metadata: head.metadata,
            extensions: head.extensions,
            inbound: inbound(handle.call().clone()),
            framer,
            sequel: None,
        };
        handle.arrive(route, input);
        handle
    }

    /// The route that serves a call, if the caller may take it.
    fn route(&self, head: &RequestHead) -> Result<&Arc<Route>, Status> {
        let route = self.router.find(&head.path, head.metadata.as_ref())?;
        route.check_token(head.metadata.as_ref())?;
        Ok(route)
    }

    /// Answers a call with an error without starting it, and counts it under its method.
    pub(crate) fn reject(&self, head: &RequestHead, status: Status) -> CallHandle {
        let route = self.router.find(&head.path, head.metadata.as_ref());
        let call = self.open(head, route.ok());
        call.end(Err(status.into()));
        CallHandle::new(call)
    }

    /// Runs interceptors on a head, in their order.
    pub(crate) fn intercept(
        &self,
        interceptors: &[Interceptor],
        head: &mut RequestHead,
    ) -> Result<(), Status> {
        for interceptor in interceptors {
            self.attach_context(head);
            let (metadata, extensions) = (
                std::mem::take(&mut head.metadata),
                std::mem::take(&mut head.extensions),
            );
            let mut request = Request::from_parts(metadata, extensions, ());
            let verdict = contain("an interceptor", &head.path, || {
                interceptor(&head.path, &mut request)
            });
            (head.metadata, head.extensions, ()) = request.into_parts();
            verdict??;
            head.deadline = Deadline::read(head.metadata.as_ref(), head.deadline)?;
        }
        Ok(())
    }

    /// Gives hooks a [`CallContext`] before the call starts. The call that then starts succeeds it.
    pub(crate) fn attach_context(&self, head: &mut RequestHead) -> CallContext {
        let is_current =
            |it: &&CallContext| it.method() == &*head.path && it.deadline() == self.deadline(head);
        if let Some(attached) = head.extensions.get().filter(is_current) {
            return attached.clone();
        }
        // If a layer answers it, it is counted under the method that it asks for now.
        let route = self.router.find(&head.path, head.metadata.as_ref()).ok();
        let call = self.new_call(head, route, self.scope(head), Span::none(), Class::new());
        CallContext(call.clone()).attach(&mut head.extensions);
        CallContext(call)
    }

    fn open(&self, head: &RequestHead, route: Option<&Arc<Route>>) -> Arc<Call> {
        let mut scope = self.scope(head);
        let Some(found) = route else {
            return self.new_call(head, None, scope, Span::none(), Class::new());
        };
        let class = found.classifier.classify(head, &mut scope);
        match span::open(found, head, &mut scope) {
            Ok(span) => self.new_call(head, route, scope, span, class),
            Err(status) => {
                let call = self.new_call(head, route, scope, Span::none(), class);
                call.abort(status.into());
                call
            }
        }
    }

    fn new_call(
        &self,
        head: &RequestHead,
        route: Option<&Arc<Route>>,
        scope: CallScope,
        span: Span,
        class: Class,
    ) -> Arc<Call> {
        let method = route.map_or(&self.unrouted, |route| &route.method).clone();
        let earlier = earlier(head);
        let arrived = self.server().is_timed.then(|| {
            earlier
                .and_then(|it| it.arrived)
                .unwrap_or_else(Instant::now)
        });
        let call = Call::new(
            method,
            head.path.clone(),
            head.peer.clone(),
            scope,
            span,
            class,
            arrived,
        );
        earlier.inspect(|earlier| call.succeed(earlier));
        call
    }

    /// It shares its cancellation with the context that hooks were given.
    fn scope(&self, head: &RequestHead) -> CallScope {
        let scope = earlier(head).map_or_else(CallScope::new, |earlier| earlier.scope.clone());
        scope
            .with_deadline(self.deadline(head))
            .with_trace(TraceContext::read(head.metadata.as_ref()))
            .with_forwarded(self.forwarding.select(head.metadata.as_ref()))
    }

    fn deadline(&self, head: &RequestHead) -> Option<Instant> {
        let at = head.deadline?.at;
        Some(at.checked_sub(self.deadline_lead).unwrap_or(at))
    }

    /// The application's methods that its filters do not wrap, in order of their names.
    pub(crate) fn unfiltered(&self) -> Vec<String> {
        let exports = self.router.exports.iter().filter(|it| !it.is_built_in);
        let routes = exports.flat_map(Export::routes);
        let skipping =
            routes.filter(|route| !self.hooks.filters.is_empty() && route.skips_filters());
        let mut names: Vec<_> = skipping.map(|route| route.to_string()).collect();
        names.sort();
        names
    }
}

/// The form of the call that hooks have seen.
fn earlier(head: &RequestHead) -> Option<&Arc<Call>> {
    head.extensions
        .get::<CallContext>()
        .map(|context| &context.0)
}
