//! The function-like macros leave the code around them as it was, in every build.

use std::cell::RefCell;
use std::fmt::Display;
use std::time::Duration;

use phasetime::{count, enter, launch, record, scope, switch, time, timed};

/// Never recorded, so that these tests need no turn at the recorder.
#[phasetime::profile_sections(enabled = false)]
enum Phase {
    Work,
}

#[phasetime::profile_counters(enabled = false)]
enum Event {
    Seen,
}

#[test]
fn control_flow_leaves_a_timed_body() {
    fn sum(words: &[&str]) -> Result<u32, std::num::ParseIntError> {
        let mut total = 0;
        for word in words {
            total += time!(Phase::Work, key = 1, {
                match *word {
                    "skip" => continue,
                    "stop" => break,
                    "quit" => time!(Phase::Work, return Ok(99)),
                    _ => time!(Phase::Work, word.trim().parse::<u32>()?),
                }
            });
        }
        Ok(total)
    }
    assert_eq!(sum(&["1", "skip", " 2", "stop", "4"]), Ok(3));
    assert_eq!(sum(&["1", "quit"]), Ok(99));
    assert!(sum(&["x"]).is_err());
}

#[test]
fn the_last_argument_is_the_body() {
    let (mut items, key) = (0, 2);
    assert_eq!(items, 0);
    time!(Phase::Work, items = 1, items = 5);
    assert_eq!(items, 5);
    assert!(time!(Phase::Work, key = key, key == 2,));
    assert_eq!(time!(Phase::Work, Result::<u8, ()>::Ok(1)), Ok(1));
    assert_eq!(time!(Phase::Work, key = size_of::<Result<u8, ()>>(), |a, b| a + b)(1, 2), 3);
    assert_eq!(time!(Phase::Work, flops = 5_000_000_000, 7), 7);
}

#[test]
fn a_body_knows_its_expected_type() {
    let pick = |text: bool| -> Box<dyn Display> {
        time!(Phase::Work, if text { Box::new("a".to_uppercase().repeat(2)) } else { Box::new(1) })
    };
    let length: fn(&str) -> usize = time!(Phase::Work, |text| text.len());
    assert_eq!((pick(true).to_string(), pick(false).to_string()), ("AA".into(), "1".into()));
    assert_eq!(length("abc"), 3);
}

#[test]
fn temporaries_live_as_long_as_without_the_macro() {
    let cell = RefCell::new(vec![1]);
    let still_borrowed = (time!(Phase::Work, cell.borrow().len()), cell.try_borrow_mut().is_err());
    assert_eq!(still_borrowed, (1, true));
    assert_eq!(time!(Phase::Work, str::trim(&String::from(" a "))), "a");
    let extended = time!(Phase::Work, &String::from("kept"));
    assert_eq!(extended, "kept");
}

#[tokio::test]
async fn an_await_in_a_nested_future_is_accepted() {
    let block = time!(Phase::Work, async { std::future::ready(1).await });
    let closure = time!(Phase::Work, async |n: u8| std::future::ready(n).await);
    assert_eq!(block.await + closure(2).await, 3);
}

#[test]
fn nothing_is_evaluated_for_a_section_that_is_not_recorded() {
    fn trap<T>() -> T {
        panic!("evaluated")
    }
    #[timed(Phase::Work, key = trap::<u8>(), flops = trap())]
    fn function() {}

    function();
    scope!(Phase::Work, key = trap::<&str>());
    time!(Phase::Work, bytes = trap(), function());
    let mut guard = enter!(Phase::Work, items = trap());
    switch!(guard, Phase::Work, key = trap::<[u8; 2]>());
    record!(Phase::Work, calls = trap(), trap::<Duration>());
    let _launch = launch!(Phase::Work, flops = trap());
    count!(Event::Seen, trap());
}

#[test]
fn the_section_is_evaluated_once_and_only_with_the_feature_on() {
    let evaluations = std::cell::Cell::new(0);
    let section = || {
        evaluations.set(evaluations.get() + 1);
        Phase::Work
    };
    scope!(section());
    time!(section(), key = 1, ());
    let mut guard = enter!(section());
    switch!(guard, section());
    record!(section(), Duration::ZERO);
    assert_eq!(evaluations.get(), if phasetime::COMPILED_IN { 5 } else { 0 });
}
