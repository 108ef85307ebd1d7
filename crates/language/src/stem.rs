//! English endings.

/// A folded word less its inflection. It need not be a word: "closes", "closed" and "close" are all "clos".
///
/// The store keeps the stems of memories, so a change here needs a migration.
pub fn stem(word: &str) -> &str {
    let endings = ["ings", "ing", "ies", "ied", "ed", "es", "s", "e", "y"];
    let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
    let is_whole = ["ss", "ay", "ey", "oy", "uy"].iter().any(|ending| word.ends_with(ending));
    let stem = stems.find(|stem| stem.len() >= 3 && !is_whole).unwrap_or(word);
    match stem.as_bytes() {
        [_, _, .., before, last] if before == last && last.is_ascii_alphabetic() => {
            &stem[..stem.len() - 1]
        }
        _ => stem,
    }
}

#[cfg(test)]
mod tests {
    use super::stem;

    #[test]
    fn the_forms_of_a_word_meet() {
        for forms in [
            "rate rates rated rating",
            "stop stopped stopping",
            "copy copies copied",
            "address addresses",
            "play plays played",
        ] {
            let stems: Vec<&str> = forms.split(' ').map(stem).collect();
            assert!(stems.iter().all(|one| *one == stems[0]), "{stems:?}");
        }
    }
}
