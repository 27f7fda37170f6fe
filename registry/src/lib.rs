//! Announcing and finding Penstock providers.
