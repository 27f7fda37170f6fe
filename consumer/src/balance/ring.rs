//! A consistent-hash ring. Every process builds the same one from the same addresses.

/// Points for each provider, as in Dubbo.
const POINTS: u64 = 160;

/// Sorted points, each with the index of its owner.
#[derive(Debug)]
pub(super) struct Ring(Vec<(u64, usize)>);

impl Ring {
    pub(super) fn new(names: impl Iterator<Item = String>) -> Self {
        let points = names.enumerate().flat_map(|(owner, name)| {
            let seed = hash(name.as_bytes());
            (0..POINTS).map(move |point| (mix(seed.wrapping_add(point)), owner))
        });
        let mut points: Vec<_> = points.collect();
        points.sort_unstable();
        Self(points)
    }

    /// The owners of the points from `key` onwards, once round.
    pub(super) fn owners(&self, key: &[u8]) -> impl Iterator<Item = usize> {
        let key = hash(key);
        let (before, after) = self
            .0
            .split_at(self.0.partition_point(|point| point.0 < key));
        after.iter().chain(before).map(|point| point.1)
    }
}

/// FNV-1a. The standard library's hashers may differ between builds, and so would the rings.
fn hash(bytes: &[u8]) -> u64 {
    mix(bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    }))
}

/// SplitMix64's finaliser, which spreads similar inputs over the whole ring.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(providers: usize) -> Vec<usize> {
        let ring = Ring::new((0..providers).map(|host| format!("10.0.0.{host}:50051")));
        let owner = |key: u32| {
            ring.owners(format!("user-{key}").as_bytes())
                .next()
                .unwrap()
        };
        (0..10_000).map(owner).collect()
    }

    #[test]
    fn keys_spread_evenly_and_move_only_to_a_new_provider() {
        let (four, five) = (owners(4), owners(5));
        for provider in 0..5 {
            let keys = five.iter().filter(|&&owner| owner == provider).count();
            assert!((1500..2500).contains(&keys), "{keys}");
        }
        assert!(four.iter().zip(&five).all(|(a, b)| a == b || *b == 4));
    }
}
