//! What only edition 2024 allows.

pub mod new_syntax {
    #[::phasetime::timed(crate::Phase::Shape)]
    fn indices<T>(of: &[T]) -> impl Iterator<Item = usize> + use<T> {
        let end = if let [_, rest @ ..] = of && !rest.is_empty() { of.len() } else { 0 };
        0..end
    }
    pub fn check() {
        let outlives_input = indices(&vec!['x', 'y'].into_boxed_slice());
        assert_eq!(outlives_input.count(), 2);
    }
}

pub mod tail_temporaries {
    use crate::{Loud, notes};
    #[::phasetime::timed(crate::Phase::Shape)]
    fn order(_arg: Loud) -> usize { let _local = Loud("local"); Loud("temp").0.len() }
    #[::phasetime::timed(crate::Phase::Shape)]
    fn borrowed() -> usize { let cell = std::cell::RefCell::new([0u8; 3]); cell.borrow().len() }
    pub fn check() {
        assert_eq!((order(Loud("arg")), borrowed()), (4, 3));
        assert_eq!(notes(), ["temp", "local", "arg"]); // Edition 2021 gives local, temp, arg.
    }
}
