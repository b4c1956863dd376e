//! Turns the compiler's name for an item inside a function into the set of that function's section.

/// The path of what holds the function in which `item` is declared, such as `app::Parser` or
/// `app::<Parser as Display>`.
///
/// The standard library does not promise the form of a type's name. Any other form gives `module`.
pub fn set_of(module: &str, item: &str) -> String {
    let function = parent(item).map(|path| path.trim_end_matches("::{{closure}}"));
    let Some(holder) = function.and_then(parent) else { return module.to_owned() };
    let mut set = if holder.starts_with('<') { format!("{module}::") } else { String::new() };
    // Reports shorten a set at its `::`, so paths between angle brackets keep only their last name.
    let (mut depth, mut name_start) = (0_usize, 0);
    for symbol in holder.chars() {
        match symbol {
            ':' if depth > 0 => {
                set.truncate(name_start);
                continue;
            }
            '<' => depth += 1,
            '>' if !set.ends_with('-') => depth = depth.saturating_sub(1),
            _ => {}
        }
        set.push(symbol);
        if !(symbol.is_alphanumeric() || symbol == '_') {
            name_start = set.len();
        }
    }
    set
}

fn parent(path: &str) -> Option<&str> {
    Some(path.rsplit_once("::")?.0)
}

/// Keeps only a file's name and its last folder, since the rest of a dependency's path only says
/// where it was unpacked.
pub fn short_place(place: &str) -> &str {
    place.rmatch_indices(['/', '\\']).nth(1).map_or(place, |(at, _)| &place[at + 1..])
}
