//! A spelling checker with one annotation, on `main`. `docs/guides/unknown-program.md` follows it.
//!
//! ```sh
//! CARGO_PROFILE_RELEASE_DEBUG=limited cargo run --release --example spelling --features phasetime/functions
//! ```

use std::collections::BTreeSet;

/// Every word of this text is taken to be spelt correctly.
const KNOWN_TEXT: &str = include_str!("../LICENSE-APACHE");

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// The number of letters that must be added, removed or replaced to turn one word into the other.
fn edit_distance(from: &str, to: &str, row: &mut Vec<usize>) -> usize {
    row.clear();
    row.extend(0..=to.len());
    for (done, old) in from.bytes().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (at, new) in to.bytes().enumerate() {
            let best = (diagonal + usize::from(old != new)).min(row[at].min(row[at + 1]) + 1);
            diagonal = std::mem::replace(&mut row[at + 1], best);
        }
    }
    row[to.len()]
}

/// This is slow on purpose: it searches the whole dictionary even for a word that is in it.
fn correct<'a>(word: &str, dictionary: &'a BTreeSet<String>) -> Option<&'a String> {
    let mut row = Vec::new();
    dictionary.iter().min_by_key(|known| edit_distance(word, known, &mut row))
}

#[phasetime::timed]
fn main() {
    let dictionary = words(KNOWN_TEXT).collect();
    let text = KNOWN_TEXT.replace("copyright", "copywrite").repeat(20);
    let is_misspelt = |word: &String| correct(word, &dictionary) != Some(word);
    println!("{} words are misspelt", words(&text).filter(is_misspelt).count());
}
