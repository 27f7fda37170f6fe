//! Runs the real `penstock` binary against real providers.

mod advise;
mod bench;
mod call;
mod check;
mod connection;
mod list;
mod pools;
mod support;

use support::penstock;

#[test]
fn every_command_has_help_and_completions() {
    let help = penstock(&["--help"]).stdout();
    assert!(help.contains("Exit codes"), "{help}");
    let scripts = ["bash", "zsh", "fish"].map(|shell| penstock(&["completions", shell]).stdout());
    for command in [
        "list", "call", "bench", "pools", "resize", "check", "advise",
    ] {
        assert!(help.contains(&format!("\n  {command} ")), "{help}");
        assert!(penstock(&[command, "--help"]).stdout().contains("--json"));
        assert!(scripts.iter().all(|script| script.contains(command)));
        penstock(&[command]).fails(2, "required");
    }
}
