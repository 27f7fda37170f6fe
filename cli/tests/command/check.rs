use crate::support::{Ended, penstock, write};

fn check(toml: &str, options: &[&str]) -> Ended {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "provider.toml", toml);
    penstock(&[&["check", &file], options].concat())
}

#[test]
fn it_prints_the_settings_in_effect_and_no_secret() {
    let toml = "\u{feff}[defaults]\r\nthreads = \"8\"\r\n[services.\"a.B\"]\r\nthreadpool = \"Eager\"\r\n\
        [admin]\r\ntoken = \"hush-hush\"\r\n[tls]\r\ncert = \"c.pem\"\r\nkey = \"k.pem\"\r\n";
    let text = check(toml, &[]).stdout();
    assert!(
        text.contains("service a.B: eager, corethreads 0, threads 8"),
        "{text}"
    );
    let json = check(toml, &["--json", "--strict"]).json();
    assert!(
        json["services"]["a.B"]
            .as_str()
            .unwrap()
            .starts_with("eager")
    );
    assert!(!format!("{text}{json}").contains("hush"));
}

#[test]
fn an_invalid_file_fails_with_its_line() {
    let invalid = check("[defaults]\nthredas = 8", &[]);
    invalid.fails(1, "provider.toml:2: ");
    invalid.fails(1, "did you mean `threads`?");
    penstock(&["check", "missing.toml"]).fails(1, "missing.toml: cannot read");
}

#[test]
fn a_warning_fails_only_a_strict_check() {
    let toml = "[defaults]\nqueues = -1";
    check(toml, &[]).fails(0, "warning: ");
    check(toml, &["--strict"]).fails(1, "grows only when its queue is full");
}
