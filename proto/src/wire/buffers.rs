//! Buffers for large messages, used again and again.
//!
//! A batch of calls frees its messages together. glibc then gives that memory back to the system,
//! and the next batch pays a page fault for every 4 KiB, which costs more than the rest of a call.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use bytes::{Bytes, BytesMut};

/// The allocator keeps smaller blocks by itself, and larger ones are too rare to hold on to.
const WORTH_KEEPING: RangeInclusive<usize> = (16 << 10)..=(1 << 20);
/// The most that lies unused.
const MAX_SPARE_BYTES: usize = 8 << 20;

/// A bounded store of spare buffers. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Buffers(Arc<Mutex<Spare>>);

#[derive(Debug, Default)]
struct Spare {
    buffers: Vec<BytesMut>,
    bytes: usize,
}

impl Buffers {
    /// An empty buffer with room for `len` bytes, and at most twice as many.
    pub(super) fn take(&self, len: usize) -> BytesMut {
        if WORTH_KEEPING.contains(&len)
            && let Ok(mut spare) = self.0.lock()
            && let Some(buffer) = spare.buffers.pop()
        {
            spare.bytes -= buffer.capacity();
            // One of the wrong size is let go, so the store follows the traffic.
            if (len..=2 * len).contains(&buffer.capacity()) {
                return buffer;
            }
        }
        BytesMut::with_capacity(len)
    }

    /// The buffer's bytes. It comes back when the last of them is dropped.
    pub(super) fn lend(&self, buffer: BytesMut) -> Bytes {
        match WORTH_KEEPING.contains(&buffer.capacity()) {
            true => Bytes::from_owner(Lent(buffer, self.clone())),
            false => buffer.freeze(),
        }
    }
}

struct Lent(BytesMut, Buffers);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Ok(mut spare) = self.1.0.lock()
            && spare.bytes + self.0.capacity() <= MAX_SPARE_BYTES
        {
            self.0.clear();
            spare.bytes += self.0.capacity();
            spare.buffers.push(std::mem::take(&mut self.0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_comes_back_empty_after_its_last_slice_and_the_store_is_bounded() {
        let buffers = Buffers::default();
        let spare = || buffers.0.lock().unwrap().bytes;
        let lend = |len| {
            let mut buffer = buffers.take(len);
            assert!(buffer.is_empty());
            buffer.resize(len, 7);
            buffers.lend(buffer)
        };
        let slice = lend(20_000).slice(..10);
        assert_eq!(spare(), 0);
        drop(slice);
        assert_eq!(spare(), 20_000);
        let _again = lend(19_000);
        assert_eq!(spare(), 0);
        drop((0..10).map(|_| lend(1 << 20)).collect::<Vec<_>>());
        assert_eq!(spare(), MAX_SPARE_BYTES);
    }
}
