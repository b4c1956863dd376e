//! Sums by key.

use super::*;
use crate::order::sort_by_cached_key;

/// A section, a measure, and for integer keys the nearest other section above it.
type TableId = (usize, Measure, Option<usize>);

/// The entries that go into one table.
#[derive(Default)]
struct Members {
    /// The calls of the section itself, numbered by their keys' positions in `Facts::keys`.
    calls: Vec<Numbered>,
    /// The same, for whatever ran in or under an integer key.
    under: Vec<Numbered>,
}

/// The tables of all sections but those that `census` finds to have too many keys.
pub fn tables(facts: &Facts, census: &KeyCensus) -> (Vec<LayerTable>, Vec<KeyTable>) {
    let mut is_layer = filled(true, facts.names.len());
    for path in &facts.profile.paths {
        is_layer[path.section] &= matches!(path.key, None | Some(Key::Int(_) | Key::Other));
    }
    let mut sums = members(facts, &is_layer, census);
    sort_by_key(&mut sums, |&((section, measure, _), _)| (section, measure));

    let (mut layers, mut others) = (OrderedMap::<Vec<usize>, Vec<KeyTable>>::default(), Vec::new());
    for at in 0..sums.len() {
        let (section, measure, outer) = sums[at].0;
        let neighbours = &sums[at.saturating_sub(1)..sums.len().min(at + 2)];
        let has_twin =
            neighbours.iter().filter(|(id, _)| (id.0, id.1) == (section, measure)).count() > 1;
        let mut table = sums[at].1.finish(facts, section, measure);
        if let Some(outer) = outer.filter(|_| has_twin) {
            table.name = format!("{}/{}", facts.names[outer], table.name);
            table.outer = Some(outer);
        }
        if is_layer[section] {
            let mut keys: Vec<_> = sums[at].1.calls.iter().map(|&(key, _)| key).collect();
            keys.dedup();
            sort_by(&mut table.rows, |one, other| one.key.cmp(&other.key));
            layers.at(keys).push(table);
        } else {
            rank(&mut table.rows);
            others.push(table);
        }
    }
    let mut tables = Vec::new();
    for (_, columns) in layers.items_mut() {
        tables.push(LayerTable { columns: std::mem::take(columns) });
    }
    (tables, others)
}

#[inline(never)]
fn members(facts: &Facts, is_layer: &[bool], census: &KeyCensus) -> Vec<(TableId, Members)> {
    let (profile, paths) = (facts.profile, &facts.profile.paths);
    let outer_sections = profile.inherit(|_, path, above: Option<Option<usize>>| {
        let parent = paths[path.parent?].section;
        if parent == path.section { above.flatten() } else { Some(parent) }
    });
    let mut tables = OrderedMap::<TableId, Members>::default();
    let mut guarded_keys = filled(None, paths.len());
    for (position, entry) in facts.entries.iter().enumerate() {
        let (path, section) = (entry.path_position, entry.section);
        let Some(key) = facts.key_numbers[path].filter(|_| !census.has_many(section)) else {
            continue;
        };
        let outer = outer_sections[path].filter(|_| is_layer[section]);
        let table = tables.position((section, entry.measure, outer));
        tables.value_mut(table).calls.push((key, position));
        if entry.measure == Measure::Guard && is_layer[section] {
            guarded_keys[path] = Some((table, key));
        }
    }
    let layers = profile.inherit(|path, _, above| guarded_keys[path].or(above.flatten()));
    for (position, entry) in facts.entries.iter().enumerate() {
        if let Some((table, key)) = layers[entry.path_position] {
            tables.value_mut(table).under.push((key, position));
        }
    }
    tables.into_items()
}

impl Members {
    #[inline(never)]
    fn finish(&mut self, facts: &Facts, section: usize, measure: Measure) -> KeyTable {
        let times_of = |pairs: &[Numbered]| {
            let mut times = TimesByPosition::default();
            for entry in facts.among(pairs) {
                times.add(entry.operation_number(), entry.exclusive());
            }
            times.ranked()
        };
        let own = operation_number(section, measure);
        if facts.among(&self.under).all(|entry| entry.operation_number() == own) {
            self.under = Vec::new();
        }
        let (mut columns, mut operations) = (OrderedMap::<usize, ()>::default(), Vec::new());
        for (number, time) in times_of(&self.under) {
            columns.position(number);
            let (section, measure) = operation(number);
            operations.push(Operation {
                name: facts.names[section].clone(),
                section,
                measure,
                time,
            });
        }

        let (keys, under) = (runs(&mut self.calls), runs(&mut self.under));
        let mut rows = Vec::with_capacity(keys.len());
        for (at, calls) in keys.iter().enumerate() {
            // A key's own calls are among those under it, so the two lists have the same keys.
            let mut cells = times_of(under.get(at).copied().unwrap_or_default());
            cells.iter_mut().for_each(|(operation, _)| *operation = columns.position(*operation));
            sort_by_key(&mut cells, |&(column, _)| column);
            let timing = facts.timing(calls, &|entry| Some(entry.repeats_key()));
            rows.push(KeyRow::new(facts.keys[calls[0].0].0.clone(), timing, cells));
        }
        let (total, mean, spread) = compare(&mut rows);
        let (name, families) = (facts.names[section].clone(), families(facts, &keys));
        KeyTable {
            outer: None,
            name,
            section,
            measure,
            rows,
            families,
            operations,
            total,
            mean,
            spread,
        }
    }
}

/// A row for each name in some keys, if any name is in several. `keys` holds each key's calls.
fn families(facts: &Facts, keys: &[&[Numbered]]) -> Vec<KeyRow> {
    let (mut names, mut members, mut named_keys) =
        (OrderedMap::<&str, ()>::default(), Vec::new(), 0);
    for calls in keys {
        if let Some(name) = facts.keys[calls[0].0].0.family() {
            let family = names.position(name);
            calls.iter().for_each(|&(_, entry)| members.push((family, entry)));
            named_keys += 1;
        }
    }
    if names.items().len() == named_keys {
        return Vec::new();
    }
    let (profile, mut rows) = (facts.profile, Vec::with_capacity(names.items().len()));
    for (calls, &(name, ())) in runs(&mut members).iter().zip(names.items()) {
        let is_covered = |entry: &Entry| {
            let is_kin = |above: usize| {
                let above = &profile.paths[above];
                above.section == entry.section
                    && above.key.as_ref().and_then(Key::family) == Some(name)
            };
            entry.repeats_key()
                || entry.repeats_section() && profile.ancestors(entry.path_position).any(is_kin)
        };
        let timing = facts.timing(calls, &|entry| Some(is_covered(entry)));
        rows.push(KeyRow::new(name.into(), timing, Vec::new()));
    }
    compare(&mut rows);
    rank(&mut rows);
    rows
}

impl KeyRow {
    fn new(key: Key, timing: Timing, operations: Vec<(usize, Duration)>) -> Self {
        Self { key, timing, share: 0.0, ratio_to_mean: None, operations }
    }
}

/// Sets each row against the others, and returns their total, mean and spread.
#[inline(never)]
fn compare(rows: &mut [KeyRow]) -> (Duration, Duration, f64) {
    let (mut total, mut compared, mut count) = (Duration::ZERO, Duration::ZERO, 0);
    let (mut least, mut most) = (Duration::MAX, Duration::ZERO);
    for row in &*rows {
        let time = row.timing.elapsed_so_far();
        add(&mut total, time);
        if !matches!(row.key, Key::Other) {
            add(&mut compared, time);
            (count, least, most) = (count + 1, least.min(time), most.max(time));
        }
    }
    let over_mean = |time: Duration| divide(real_ns(time) * count as f64, real_ns(compared));
    for row in rows {
        let time = row.timing.elapsed_so_far();
        row.share = share(time, total);
        row.ratio_to_mean = over_mean(time).filter(|_| !matches!(row.key, Key::Other));
    }
    (total, per(compared, count), over_mean(less(most, least)).unwrap_or(0.0))
}

#[inline(never)]
fn rank(rows: &mut [KeyRow]) {
    sort_by_cached_key(rows, |row| {
        (matches!(row.key, Key::Other), Reverse((row.timing.elapsed_so_far(), row.timing.calls)))
    });
}
