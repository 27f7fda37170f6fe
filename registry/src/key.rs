use std::fmt;

/// Names one export of a service.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ServiceKey {
    name: String,
    interface: String,
    group: Option<String>,
    version: Option<String>,
}

impl ServiceKey {
    /// The service with this full proto name, such as `shop.v1.Reports`, and no group or version.
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            interface: name.clone(),
            name,
            group: None,
            version: None,
        }
    }

    /// Sets the Java interface name, for a service whose `java_package` differs from its package.
    #[must_use]
    pub fn with_interface(mut self, interface: impl Into<String>) -> Self {
        self.interface = interface.into();
        self
    }

    /// Sets the group. An empty one is the same as none.
    #[must_use]
    pub fn with_group(mut self, group: impl Into<String>) -> Self {
        self.group = Some(group.into()).filter(|group| !group.is_empty());
        self
    }

    /// Sets the version. An empty one is the same as none.
    #[must_use]
    pub fn with_version(mut self, version: impl Into<String>) -> Self {
        self.version = Some(version.into()).filter(|version| !version.is_empty());
        self
    }

    /// The full proto name, which is used on the wire.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The Java interface name, which a Dubbo registry uses. It defaults to the proto name.
    pub fn interface(&self) -> &str {
        &self.interface
    }

    /// The group, if any.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// The version, if any.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }
}

/// Dubbo's form: `group/name:version`, with empty parts left out.
impl fmt::Display for ServiceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(group) = &self.group {
            write!(f, "{group}/")?;
        }
        f.write_str(&self.name)?;
        if let Some(version) = &self.version {
            write!(f, ":{version}")?;
        }
        Ok(())
    }
}
