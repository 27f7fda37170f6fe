//! `penstock check`.

use std::path::PathBuf;

use clap::Args;
use penstock_provider::Config;

use crate::failure::{Failure, Result};
use crate::terminal::Output;

/// Validate a provider's configuration file, and print the settings in effect
///
/// Only the provider's program knows its services, the options in their .proto files, its cargo
/// features and its environment. It checks those when it starts.
#[derive(Debug, Args)]
pub(crate) struct Check {
    /// The TOML file
    file: PathBuf,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

impl Check {
    pub(crate) fn run(self, output: Output) -> Result<()> {
        let checked = Config::from_file(&self.file)
            .and_then(|config| config.check())
            .map_err(|error| Failure::failed(error.in_file(&self.file)))?;
        output.result(checked.to_string().lines(), &checked)?;
        for warning in checked.warnings() {
            output.warn(warning);
        }
        match self.strict && !checked.warnings().is_empty() {
            true => Err(Failure::failed("--strict allows no warnings").during(self.file.display())),
            false => Ok(()),
        }
    }
}
