//! Random ids, each of a type of its own.

use std::fmt;

use serde::{Deserialize, Serialize};

/// 128 bits from the system's generator, which is enough to stand in for a password.
pub(crate) fn token() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

macro_rules! id {
    ($name:ident, $prefix:literal) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub(crate) struct $name(pub String);

        impl $name {
            pub(crate) fn new() -> Self {
                Self(format!("{}_{}", $prefix, &token()[..20]))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

id!(RequestId, "req");
id!(RunId, "run");
id!(KeyId, "key");
