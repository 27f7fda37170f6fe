use std::process::Command;

/// The limits and the calls a second while the resource has this size.
fn rows_beside(places: usize, text: &str) -> (Vec<usize>, Vec<usize>) {
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [time, size, limit, rate, ..] if time.ends_with('s') && size.parse() == Ok(places) => {
            limit.parse::<usize>().ok().zip(rate.parse::<usize>().ok())
        }
        _ => None,
    };
    text.lines().filter_map(row).unzip()
}

#[test]
fn the_tour_shows_auto_following_a_resource_and_four_different_models() {
    let output = Command::new(env!("CARGO_BIN_EXE_tour")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    for places in [24, 8] {
        let (limits, rates) = rows_beside(places, &text);
        let limit = *limits.last().unwrap();
        // Calls hold a place for 20 ms. On a machine too busy to keep the places in use, the
        // resource is not what holds calls up, and more threads do no harm.
        let is_starved = rates.iter().sum::<usize>() < rates.len() * places * 50 * 3 / 4;
        assert!(limit >= places * 3 / 4, "{text}");
        assert!(limit <= places * 2 || is_starved, "{text}");
    }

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
