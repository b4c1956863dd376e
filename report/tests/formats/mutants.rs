//! A damaged file gives a result or a clear error, whatever is asked of it.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use phasetime_report::{
    Format, JsonError, Profile, TextOptions,
    compare::{Basis, Budget, Diff, DiffOptions, SectionFilter},
};
use serde_json::{Value, json};

use crate::samples::{data_of_page, merged, random, seeds, trainer};
use crate::version_1::{FILES, MERGED};

const BUDGETS: &str = "p95 of * < 1s\nshare of * < 5%\ndevice self per step of * < 1s\n\
                       cpu of * < 1s\ncount per step of * < 1\nmean of step < 1s";

fn original(rng: &mut Rng) -> String {
    let bits = rng.choice([4, 32, 64]).unwrap();
    match rng.u8(..6) {
        0 | 1 => rng.choice(FILES).unwrap().1.to_owned(),
        2 => merged([trainer(), random(rng, bits)]).to_json(),
        3 => trainer().to_json(),
        _ => random(rng, bits).to_json(),
    }
}

fn edit_bytes(text: &str, rng: &mut Rng) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.u8(1..4) {
        let (at, byte) =
            (rng.usize(..bytes.len()), *rng.choice(b"0199-e.,:\"\\[]{}\x1b\xff").unwrap());
        match rng.u8(..4) {
            0 => bytes[at] = byte,
            1 => bytes.insert(at, byte),
            2 => bytes[at] ^= 1 << rng.u8(..8),
            _ => _ = bytes.drain(at..bytes.len().min(at + rng.usize(1..40))),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Adds a pointer to each value that reading does not ignore, under the name of its field.
fn places(value: &Value, pointer: &str, field: &str, found: &mut Vec<(String, String)>) {
    let mut visit = |step: &str, field: &str, value: &Value| {
        let pointer = format!("{pointer}/{}", step.replace('~', "~0").replace('/', "~1"));
        places(value, &pointer, field, found);
        found.push((field.to_owned(), pointer));
    };
    match value {
        Value::Array(items) => {
            // Long lists of buckets and spans would draw nearly every edit.
            let most = if ["buckets", "spans"].contains(&field) { 2 } else { items.len() };
            let items = items.iter().enumerate().take(most);
            items.for_each(|(at, item)| visit(&at.to_string(), &format!("{field}[]"), item));
        }
        Value::Object(fields) => (fields.iter().filter(|(name, _)| *name != "analysis"))
            .for_each(|(name, value)| visit(name, name, value)),
        _ => {}
    }
}

fn edit_value(value: &mut Value, rng: &mut Rng) {
    const NAMES: &str = "whole cpu_only unknown guard external outermost in_same_section \
                         in_same_key phase inside none wait submit \u{1b}[2J ";
    match value {
        Value::Number(number) if number.is_f64() => {
            *value = rng.choice([0.0, 1e-300, 3e-308, 0.5, 1e300, f64::MAX]).into();
        }
        Value::Number(number) => {
            let old = number.as_u64().unwrap_or(0);
            let near = [old.wrapping_add(1), old.saturating_sub(1), old.saturating_mul(1000)];
            let far = [0, 0, 1, 2, 1 << 32, 1 << 63, u64::MAX - 1, u64::MAX];
            *value = rng.choice([&near[..], &far].concat()).into();
        }
        Value::Array(items) if !items.is_empty() => {
            let (one, other) = (rng.usize(..items.len()), rng.usize(..items.len()));
            match rng.u8(..4) {
                0 => _ = items.remove(one),
                1 => items.insert(other, items[one].clone()),
                2 => items.swap(one, other),
                _ => items.truncate(one),
            }
        }
        Value::Object(fields) if !fields.is_empty() => {
            let name = rng.choice(fields.keys()).unwrap().clone();
            fields.remove(&name);
        }
        Value::String(_) => *value = rng.choice(Vec::from_iter(NAMES.split(' '))).into(),
        Value::Bool(flag) => *flag = !*flag,
        _ => *value = json!(0),
    }
}

/// Edits one value, or every value of a field, since sums overflow or vanish only when many do.
fn edit_structure(text: &str, rng: &mut Rng) -> Value {
    let (mut document, mut found) = (serde_json::from_str(text).unwrap(), Vec::new());
    places(&document, "", "", &mut found);
    for _ in 0..rng.u8(1..4) {
        let (field, pointer) = rng.choice(&found).unwrap();
        let (is_wholesale, seed) = (rng.bool(), rng.u64(..));
        for (_, at) in found.iter().filter(|of| of.1 == *pointer || is_wholesale && of.0 == *field)
        {
            if let Some(value) = document.pointer_mut(at) {
                edit_value(value, &mut Rng::with_seed(seed));
            }
        }
    }
    document
}

/// Reads a document after correcting each sum that the reader rejects, so that the damage gets past
/// that check.
fn read_repaired(mut document: Value) -> Result<Profile, JsonError> {
    loop {
        let outcome = Profile::from_json(&document.to_string());
        let Err(JsonError::Inconsistent(cause)) = &outcome else { return outcome };
        let Some((claim, Ok(sum))) =
            cause.rsplit_once(" add up to ").map(|(claim, sum)| (claim, sum.parse::<u64>()))
        else {
            return outcome;
        };
        // The warm-up is read first, and a name may have its enum in front.
        let mut places = ["/warmup/sections", "/warmup/counters", "/sections", "/counters"]
            .into_iter()
            .filter_map(|table| Some((table, document.pointer(table)?.as_array()?)))
            .flat_map(|(table, rows)| rows.iter().enumerate().map(move |row| (table, row)));
        let wrong = places.find_map(|(table, (at, row))| {
            let label = &format!("{:?}", row["label"].as_str()?)[1..];
            let fields = [("calls", "has calls"), ("total_ns", "has total_ns")];
            let mut fields =
                fields.into_iter().chain([("self_ns", "has self_ns"), ("value", "is")]);
            let (field, _) = fields
                .find(|(of, verb)| claim.contains(&format!("{label} {verb} {},", row[of])))?;
            Some(format!("{table}/{at}/{field}"))
        });
        let Some(wrong) = wrong.filter(|_| document["repairs"].as_u64() < Some(40)) else {
            return outcome;
        };
        *document.pointer_mut(&wrong).unwrap() = sum.into();
        document["repairs"] = (document["repairs"].as_u64().unwrap_or(0) + 1).into();
    }
}

fn assert_is_sound(output: &str) {
    let mut words = output.split(|c: char| !c.is_alphabetic());
    assert!(
        !words.any(|word| word == "NaN" || word.starts_with("inf") && word != "info"),
        "{output}"
    );
    assert!(!output.contains('\x1b'), "{output}");
}

fn assert_is_json(output: &str) {
    assert_is_sound(output);
    serde_json::from_str::<serde::de::IgnoredAny>(output).expect(output);
}

fn render_everything(profile: &Profile, rng: &mut Rng) {
    for format in Format::ALL {
        match (format, profile.render(format)) {
            (Format::Json, Ok(json)) => {
                assert_is_json(&json);
                Profile::from_json(&json).expect("what is written can be read");
            }
            (Format::Html, Ok(page)) => assert_is_json(data_of_page(&page)),
            (_, Ok(output)) => assert_is_sound(&output),
            (_, Err(error)) => {
                assert!(matches!(format, Format::Trace | Format::CpuFolded), "{error}");
            }
        }
    }
    let view = rng.choice(["all,full", "all,rows=1,sort=self", "all,sort=name"]).unwrap();
    let (view, width) = (view.parse().unwrap(), rng.usize(..200));
    assert_is_sound(&profile.to_text(&TextOptions { view, width, color: false }));
}

fn run_every_command(original: Profile, mutant: Profile, rng: &mut Rng) {
    render_everything(&mutant, rng);
    for budget in Budget::parse_lines(BUDGETS).unwrap() {
        match Budget::check_all(&[budget], &mutant) {
            Ok(outcomes) => outcomes.iter().for_each(|of| assert_is_sound(&of.to_string())),
            Err(error) => assert_is_sound(&error.to_string()),
        }
    }

    let runs = [mutant.clone(), original.clone(), mutant.clone(), mutant.clone()];
    let (old, new) = runs[rng.usize(..2)..rng.usize(3..=4)].split_at(1);
    let basis = rng.choice([None, Some(Basis::Step), Some(Basis::Call), Some(Basis::Run)]).unwrap();
    match Diff::new(old, new, DiffOptions { basis, fail_above: Some(0.1), ..<_>::default() }) {
        Ok(diff) => {
            assert_is_sound(&diff.to_text(&TextOptions::default(), true));
            assert_is_sound(&diff.to_markdown(true));
            assert_is_json(&diff.to_json());
        }
        Err(error) => assert_is_sound(&error.to_string()),
    }

    let derived = if rng.bool() {
        merged([if rng.bool() { original } else { mutant.clone() }, mutant])
    } else {
        let list = rng.choice(["*a*", "*,-*e*", "*r*,-*o*"]).unwrap();
        match SectionFilter::new(list, &Vec::from_iter(&mutant.sections)) {
            Ok(filter) => filter.apply(mutant),
            Err(error) => return assert_is_sound(&error.to_string()),
        }
    };
    render_everything(&derived, rng);
}

/// Tries a mutant for each seed, and returns the share of them that were read.
fn try_mutants(usual: u64, mutate: fn(&str, &mut Rng) -> Result<Profile, JsonError>) -> f64 {
    let (mut read, mut failed) = (0, Vec::new());
    for seed in seeds(usual) {
        let rng = &mut Rng::with_seed(seed);
        let text = original(rng);
        let attempt = AssertUnwindSafe(|| match mutate(&text, rng) {
            Ok(mutant) => {
                read += 1;
                run_every_command(Profile::from_json(&text).unwrap(), mutant, rng);
            }
            Err(error) => assert!(error.to_string().contains(' '), "{error}"),
        });
        failed.extend(catch_unwind(attempt).is_err().then_some(seed));
    }
    assert!(failed.is_empty(), "seeds {failed:?}");
    read as f64 / seeds(usual).end as f64
}

#[test]
fn edited_bytes_give_a_result_or_an_error() {
    let read = try_mutants(60, |text, rng| Profile::from_json(&edit_bytes(text, rng)));
    assert!(read > 0.05, "only {read} of the mutants reached the renderers");
}

#[test]
fn edited_values_and_entries_give_a_result_or_an_error() {
    let read = try_mutants(60, |text, rng| read_repaired(edit_structure(text, rng)));
    assert!(read > 0.25, "only {read} of the mutants reached the renderers");
}

/// Tries each field in turn, since a short random run would seldom reach the one that a check has
/// forgotten.
#[test]
fn every_number_may_be_huge() {
    let (rng, original) = (&mut Rng::with_seed(0), Profile::from_json(MERGED).unwrap());
    let (document, mut found) = (serde_json::from_str::<Value>(MERGED).unwrap(), Vec::new());
    places(&document, "", "", &mut found);
    let mut tried = HashSet::new();
    for (_, pointer) in found.iter().filter(|(_, at)| document.pointer(at).unwrap().is_u64()) {
        if tried.insert(pointer.replace(|c: char| c.is_ascii_digit(), "")) {
            let mut edited = document.clone();
            *edited.pointer_mut(pointer).unwrap() = u64::MAX.into();
            if let Ok(mutant) = read_repaired(edited) {
                run_every_command(original.clone(), mutant, rng);
            }
        }
    }
    assert!(tried.len() > 50, "only {} fields were tried", tried.len());
}
