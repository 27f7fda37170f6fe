//! What each revision of an application exports, asked of its instances.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, select_ok};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use penstock_proto::{Request, Status};
use tracing::warn;

use super::format::instance::{InstanceRecord, Revision};
use super::format::metadata::{Metadata, MetadataRequest};
use super::session;
use crate::Address;

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

/// More than one, since a crashed instance stays listed for a while.
const ASKED_AT_ONCE: usize = 3;

pub(super) type Fetch = Arc<
    dyn Fn(Address, Request<MetadataRequest>) -> BoxFuture<'static, Result<Metadata, Status>>
        + Send
        + Sync,
>;

enum Entry {
    Asking { failures: u32 },
    Failed { failures: u32 },
    Known(Metadata),
}

pub(super) struct Catalog {
    fetch: Fetch,
    entries: HashMap<Revision, Entry>,
    fetches: FuturesUnordered<BoxFuture<'static, (Revision, Result<Metadata, String>)>>,
}

impl Catalog {
    pub(super) fn new(fetch: Fetch) -> Self {
        Self {
            fetch,
            entries: HashMap::new(),
            fetches: FuturesUnordered::new(),
        }
    }

    /// Starts to ask about the revisions of these instances, and forgets all others.
    pub(super) fn want(&mut self, instances: &[InstanceRecord]) {
        let mut wanted = HashMap::<_, Vec<_>>::new();
        for instance in instances {
            let addresses = wanted.entry(&instance.revision).or_default();
            addresses.extend(&instance.metadata_service);
        }
        wanted.retain(|_, addresses| !addresses.is_empty());
        self.entries.retain(|known, _| wanted.contains_key(known));
        for (revision, addresses) in wanted {
            let failures = match self.entries.get(revision) {
                None => 0,
                Some(&Entry::Failed { failures }) => failures,
                Some(_) => continue,
            };
            let asked = fastrand::choose_multiple(addresses.into_iter().cloned(), ASKED_AT_ONCE);
            self.ask(asked, revision.clone(), failures);
        }
    }

    pub(super) fn get(&self, revision: &Revision) -> Option<&Metadata> {
        match self.entries.get(revision) {
            Some(Entry::Known(metadata)) => Some(metadata),
            _ => None,
        }
    }

    /// Waits until each revision has been asked about once, with or without success.
    pub(super) async fn first_answers(&mut self) {
        let is_first = |entry: &Entry| matches!(entry, Entry::Asking { failures: 0 });
        while self.entries.values().any(is_first) {
            self.changed().await;
        }
    }

    /// Waits for the end of a fetch. After a failure, [`Self::want`] tries again.
    pub(super) async fn changed(&mut self) {
        let Some((revision, reply)) = self.fetches.next().await else {
            return std::future::pending().await;
        };
        let Some(entry) = self.entries.get_mut(&revision) else {
            return;
        };
        match (reply, &*entry) {
            (Ok(metadata), _) => *entry = Entry::Known(metadata),
            (Err(problem), Entry::Asking { failures }) => {
                let failures = failures.saturating_add(1);
                if failures.is_power_of_two() {
                    let application = revision.application;
                    warn!(application, "{problem}; trying again");
                }
                *entry = Entry::Failed { failures };
            }
            (Err(_), _) => {}
        }
    }

    fn ask(&mut self, addresses: Vec<Address>, revision: Revision, failures: u32) {
        self.entries
            .insert(revision.clone(), Entry::Asking { failures });
        let fetch = Arc::clone(&self.fetch);
        let asking = async move {
            if failures > 0 {
                tokio::time::sleep(session::PAUSES.after(failures)).await;
            }
            let calls = addresses
                .into_iter()
                .map(|at| ask_one(&fetch, at, &revision).boxed());
            let reply = select_ok(calls).await.map(|(metadata, _)| metadata);
            (revision, reply)
        };
        self.fetches.push(asking.boxed());
    }
}

async fn ask_one(fetch: &Fetch, address: Address, revision: &Revision) -> Result<Metadata, String> {
    let call = fetch(address.clone(), MetadataRequest::about(revision));
    let cause = match tokio::time::timeout(FETCH_TIMEOUT, call).await {
        Ok(Ok(metadata)) if metadata.revision == revision.id => return Ok(metadata),
        Ok(Ok(_)) => "it answered for another revision".to_owned(),
        Ok(Err(status)) => status.message().to_owned(),
        Err(_) => format!("no answer in {FETCH_TIMEOUT:?}"),
    };
    Err(format!("cannot learn what {address} exports: {cause}"))
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::time::SystemTime;

    use super::*;
    use crate::Instance;

    fn instance(host: &str) -> (InstanceRecord, Metadata) {
        let instance = Instance::new("shop", Address::tcp(host, 1), SystemTime::UNIX_EPOCH);
        let metadata = Metadata::of(&instance, &"zookeeper://zk".parse().unwrap());
        let json = InstanceRecord::write(&instance, &metadata, false);
        let record = InstanceRecord::read("shop", json.as_bytes());
        (record.unwrap().unwrap(), metadata)
    }

    /// A catalog whose fetches get these replies, last first, and panic when there are no more.
    fn catalog(replies: Vec<Result<Metadata, Status>>) -> Catalog {
        let replies = Mutex::new(replies);
        Catalog::new(Arc::new(move |_, request| {
            assert_eq!(request.metadata().get("tri-service-group").unwrap(), "shop");
            std::future::ready(replies.lock().unwrap().pop().unwrap()).boxed()
        }))
    }

    #[tokio::test]
    async fn a_revision_is_asked_about_once_and_forgotten_with_its_last_instance() {
        let ((a, metadata), (b, _)) = (instance("a"), instance("b"));
        let (revision, instances) = (a.revision.clone(), [a, b]);
        let mut catalog = catalog(vec![Ok(metadata.clone())]);
        for present in [&instances[..], &instances[1..]] {
            catalog.want(present);
            catalog.first_answers().await;
            assert_eq!(catalog.get(&revision), Some(&metadata));
        }
        catalog.want(&[]);
        assert_eq!(catalog.get(&revision), None);
    }

    #[tokio::test]
    async fn a_crashed_instance_does_not_hide_its_sibling() {
        let ((a, metadata), (b, _)) = (instance("a"), instance("b"));
        let revision = a.revision.clone();
        let mut catalog = catalog(vec![Ok(metadata.clone()), Err(Status::unavailable("down"))]);
        catalog.want(&[a, b]);
        catalog.first_answers().await;
        assert_eq!(catalog.get(&revision), Some(&metadata));
    }

    #[tokio::test]
    async fn a_failure_or_an_answer_for_another_revision_is_tried_again() {
        let (a, metadata) = instance("a");
        let (revision, instances) = (a.revision.clone(), [a]);
        let mut catalog = catalog(vec![
            Ok(metadata.clone()),
            Ok(Metadata::default()),
            Err(Status::unavailable("down")),
        ]);
        for expected in [None, None, Some(&metadata)] {
            catalog.want(&instances);
            catalog.changed().await;
            assert_eq!(catalog.get(&revision), expected);
        }
    }
}
