//! Strings that the gate judges before the tool runs.

use std::fmt;
use std::ops::Deref;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::shape::{Mark, Schema, Shape};

macro_rules! judged {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// The text as the agent gave it.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Schema for $name {
            const SHAPE: &'static Shape = &Shape::Judged(Mark::$name);
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }
    };
}

judged! {
    /// A path that the tool reads, lists or searches. It needs `read` or `write`.
    ReadPath
}

judged! {
    /// A path that the tool creates, changes, moves or deletes. It needs `write`.
    WritePath
}

judged! {
    /// A URL that the tool requests. It needs `http`.
    Url
}

judged! {
    /// The HTTP method with which the tool requests its [`Url`] arguments. It needs `http`.
    Method
}

impl AsRef<Path> for ReadPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl AsRef<Path> for WritePath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}
