//! Exact thread pools with the models of Dubbo, Tomcat and the JDK.

mod model;
mod spec;

pub use model::{Model, ParseNameError, Rejection, Shed};
pub use spec::{Spec, SpecBuilder, SpecError};
