/// An error lists the valid names only if there are at most this many.
const MOST_LISTED: usize = 24;

/// Longer names are not compared: the cost is quadratic, and no typo explains them.
const LONGEST_COMPARED: usize = 256;

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.trim()
        .chars()
        .filter(|c| !matches!(c, '-' | '_' | ' '))
        .map(|c| c.to_ascii_lowercase())
}

/// Whether two keys or names differ only in case and in how their words are joined.
pub fn same_name(a: &str, b: &str) -> bool {
    folded(a).eq(folded(b))
}

/// The valid name that `given` most likely stands for.
pub fn nearest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if given.len() > LONGEST_COMPARED {
        return None;
    }
    let given: String = folded(given).collect();
    let likeness = |name: &str| {
        let name: String = folded(name).collect();
        let spelling = strsim::normalized_damerau_levenshtein(&given, &name);
        // `Reports` for `shop.v1.Reports`, or `max_threads` for `threads`.
        let is_part =
            given.len().min(name.len()) >= 4 && (name.contains(&given) || given.contains(&name));
        if is_part {
            spelling.max(0.6 + spelling / 10.0)
        } else {
            spelling
        }
    };
    valid
        .into_iter()
        .map(|name| (name, likeness(name)))
        .filter(|&(_, likeness)| likeness >= 0.55)
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(name, _)| name)
}

/// Says that `given` is no known `kind` of thing, and offers the nearest valid name or else all.
pub fn unknown<'a>(kind: &str, given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<&str> = valid.into_iter().collect();
    let advice = match nearest(given, valid.iter().copied()) {
        Some(name) => format!("; did you mean `{name}`?"),
        None if valid.is_empty() => "; there is none to choose from".to_owned(),
        None if valid.len() > MOST_LISTED => String::new(),
        None => format!("; expected one of `{}`", valid.join("`, `")),
    };
    format!("unknown {kind} `{}`{advice}", given.escape_debug())
}
