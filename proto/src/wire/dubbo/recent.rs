//! What some bytes have meant before.
//!
//! A caller repeats the same names and attachments in call after call, as it does its headers in
//! HTTP/2, where a table saves reading them again. `dubbo://` has no such table, so the reader keeps one.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

const SLOTS: usize = 16;
/// Longer keys are not kept, which bounds a connection's memory.
const MAX_KEY_LEN: usize = 1024;

/// The flags of a packet, and its parts before and after the arguments.
pub(super) type Key<'a> = (u8, &'a [u8], &'a [u8]);

/// A cache that keeps a value only when its key comes again. So keys that never do, such as those
/// with a trace's id, cost only their hashing.
#[derive(Debug)]
pub(super) struct Recent<T> {
    hasher: RandomState,
    slots: [Slot<T>; SLOTS],
}

#[derive(Debug)]
struct Slot<T> {
    /// The hash of the last key that missed here.
    missed: u64,
    kept: Option<Box<Kept<T>>>,
}

#[derive(Debug)]
struct Kept<T> {
    key: (u8, Box<[u8]>, Box<[u8]>),
    value: T,
}

impl<T: Clone> Recent<T> {
    pub(super) fn new() -> Self {
        Self {
            hasher: RandomState::default(),
            slots: std::array::from_fn(|_| Slot {
                missed: 0,
                kept: None,
            }),
        }
    }

    /// The value that `read` gives, or has given for an equal key and said may be kept.
    pub(super) fn get_or<E>(
        &mut self,
        key @ (flags, before, after): Key<'_>,
        read: impl FnOnce() -> Result<(T, bool), E>,
    ) -> Result<T, E> {
        if before.len() + after.len() > MAX_KEY_LEN {
            return read().map(|(value, _)| value);
        }
        let hash = self.hasher.hash_one(key);
        let slot = &mut self.slots[hash as usize % SLOTS];
        if let Some(kept) = &slot.kept
            && (kept.key.0, &*kept.key.1, &*kept.key.2) == key
        {
            return Ok(kept.value.clone());
        }
        let (value, may_keep) = read()?;
        if may_keep && std::mem::replace(&mut slot.missed, hash) == hash {
            let (key, value) = ((flags, before.into(), after.into()), value.clone());
            slot.kept = Some(Box::new(Kept { key, value }));
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reads(recent: &mut Recent<Vec<u8>>, key: Key<'_>, times: usize) -> usize {
        let (mut reads, whole) = (0, [&[key.0], key.1, b"|", key.2].concat());
        for _ in 0..times {
            let read = || {
                reads += 1;
                Ok::<_, ()>((whole.clone(), true))
            };
            assert_eq!(recent.get_or(key, read).unwrap(), whole);
        }
        reads
    }

    #[test]
    fn a_key_is_read_twice_and_never_taken_for_another() {
        let mut recent = Recent::new();
        for flags in 0..=u8::MAX {
            for cut in 0..3 {
                let (before, after) = b"ab".split_at(cut);
                assert_eq!(reads(&mut recent, (flags, before, after), 5), 2);
            }
        }
    }

    #[test]
    fn keys_that_are_long_or_come_once_are_not_kept() {
        let mut recent = Recent::new();
        assert_eq!(reads(&mut recent, (0, &[0; MAX_KEY_LEN], b"a"), 5), 5);
        for id in 0..1000u32 {
            reads(&mut recent, (0, b"a", &id.to_be_bytes()), 1);
        }
        assert!(recent.slots.iter().all(|slot| slot.kept.is_none()));
    }
}
