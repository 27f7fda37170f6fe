use std::process::Command;

#[test]
fn the_tour_shows_four_different_models() {
    let output = Command::new(env!("CARGO_BIN_EXE_tour")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    let rows = text
        .lines()
        .filter(|line| line.contains(" ms "))
        .map(|line| {
            let cells: Vec<&str> = line.split_whitespace().collect();
            assert!(
                cells[4].parse::<u64>().unwrap() >= 100,
                "no call beats its handler: {line}"
            );
            [&cells[..4], &cells[8..]].concat().join(" ")
        });
    // Threads started, queued, refused, and threads once idle.
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [
            "fixed 8 2 0 8",
            "cached 6 4 0 2",
            "limited 6 4 0 6",
            "eager 8 2 0 2",
            "fixed 0 4 4 8",
            "cached 6 4 4 2",
            "limited 2 4 4 8",
            "eager 6 4 4 2",
        ],
        "{text}"
    );
}
