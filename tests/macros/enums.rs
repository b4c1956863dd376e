//! What `#[profile_sections]` and `#[profile_counters]` generate.

use phasetime::{Counter, Section, profile_counters, profile_sections};

/// Neither `Copy` nor anything else.
#[profile_sections]
#[repr(u8)]
enum Phase {
    /// Reads the weights
    ///   from disk.
    LoadWeights = 40,
    #[cfg(false)]
    Absent,
    /** A block
     * comment. */
    #[section(label = "attn.qkv", category = "gemm")]
    Qkv = 7,
    #[cfg_attr(true, section(gate = "deep"))]
    #[cfg_attr(false, section(label = "never"))]
    StateCopy,
    #[section(sampled)]
    #[section(label = "点积 <\"a\", b>")]
    Dot = 1,
}

#[test]
fn indices_are_dense_and_in_declaration_order() {
    assert_eq!(Phase::COUNT, 4);
    assert_eq!(Phase::ALL.map(|phase| phase as u8), [40, 7, 8, 1]);
    assert_eq!(Phase::ALL.map(|phase| phase.index()), [0, 1, 2, 3]);
    assert_eq!(Phase::LABELS, ["load_weights", "attn.qkv", "state_copy", "点积 <\"a\", b>"]);
    for (index, label) in Phase::LABELS.into_iter().enumerate() {
        assert_eq!(Phase::from_index(index).unwrap().label(), label);
        assert_eq!(Phase::from_label(label).unwrap().index(), index);
    }
    assert!(Phase::from_index(4).is_none());
    for near_miss in ["", "attn", "attn.qkv2", "attn.qkw", "Qkv"] {
        assert!(Phase::from_label(near_miss).is_none());
    }
}

#[test]
fn the_items_are_usable_in_const() {
    const LAST: &str = Phase::ALL[Phase::COUNT - 1].label();
    const FOUND: usize = Phase::from_label(LAST).unwrap().index();
    const SECOND: Option<Phase> = Phase::from_index(1);
    assert_eq!((FOUND, SECOND.unwrap().label()), (3, "attn.qkv"));
}

#[test]
fn generic_code_sees_the_declarations() {
    fn describe<S: Section>() -> Vec<(&'static str, &'static str, &'static str, bool)> {
        let describe = |section: &S| {
            let declared = section.declaration();
            assert_eq!((declared.set, declared.label), ("macros::enums::Phase", section.label()));
            (declared.description, declared.category, declared.gate, section.is_sampled())
        };
        S::ALL.iter().map(describe).collect()
    }
    let expected = [
        ("Reads the weights from disk.", "", "", false),
        ("A block comment.", "gemm", "", false),
        ("", "", "deep", false),
        ("", "", "", true),
    ];
    assert_eq!(describe::<Phase>(), expected);
}

#[test]
fn default_labels_are_snake_case() {
    #[profile_sections]
    #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
    enum Name {
        HTTPGet,
        ParseURL,
        Conv2D,
        L2Norm,
        H2D,
        Already_Split,
        r#loop,
        ÉtatFinal,
    }
    let expected = "http_get parse_url conv2d l2_norm h2d already_split loop état_final";
    assert_eq!(Name::LABELS.join(" "), expected);
}

#[test]
fn counters_have_units_and_the_same_items() {
    const VERBOSE: bool = false;
    #[derive(Debug, PartialEq)]
    #[profile_counters(enabled = VERBOSE)]
    #[derive(Clone, Copy, Default)]
    enum Event {
        #[default]
        CacheMiss,
        #[counter(label = "h2d", unit = "bytes")]
        Uploaded,
    }
    assert_eq!(Event::from_label("h2d"), Some(Event::Uploaded));
    assert_eq!(Event::ALL.map(|event| event.declaration().unit), ["", "bytes"]);
    assert_eq!((Event::ENABLED, Phase::ENABLED), (false, true));
}

#[test]
fn unusual_enums_are_accepted() {
    #[profile_sections]
    enum Nothing {}

    #[profile_sections]
    #[allow(clippy::upper_case_acronyms)]
    enum Clashing {
        ALL,
        COUNT,
        LABELS,
        #[deprecated]
        Old,
        #[cfg(unix)]
        Native,
        #[cfg(not(unix))]
        Native,
    }

    macro_rules! declare {
        ($name:ident { $($(#[$attribute:meta])* $variant:ident = $label:literal),* }) => {
            #[profile_sections]
            enum $name { $($(#[$attribute])* #[section(label = $label)] $variant),* }
        };
    }
    declare!(Written {
        /// By a macro.
        First = "1st"
    });

    assert_eq!((Nothing::COUNT, Nothing::from_label("").is_none()), (0, true));
    assert_eq!(<Clashing as Section>::LABELS, ["all", "count", "labels", "old", "native"]);
    assert_eq!(Clashing::COUNT.label(), "count");
    assert_eq!(Written::First.label(), "1st");
    assert_eq!(Written::First.declaration().description, "By a macro.");
}
