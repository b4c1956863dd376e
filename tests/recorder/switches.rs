//! Filters and gates.

use phasetime::{Config, configure, profile_sections, set_enabled, take, time};

use crate::assert_tree;
use crate::support::{advance, recording};

#[profile_sections]
enum Attention {
    #[section(label = "attn.qkv")]
    Qkv,
    #[section(label = "attn.softmax")]
    Softmax,
    #[section(label = "attn.copy", gate = "deep")]
    Copy,
    Mlp,
}

#[profile_sections(enabled = false)]
enum Never {
    Seen,
}

fn recorded(filter: &str) -> Vec<&'static str> {
    configure(Config::new().filter(filter));
    let mut evaluated = Vec::new();
    for section in &Attention::ALL {
        time!(
            *section,
            items = {
                evaluated.push(section.label());
                1
            },
            ()
        );
    }
    time!(
        Never::Seen,
        items = {
            evaluated.push("seen");
            1
        },
        ()
    );
    let profile = take();
    let ran = Attention::ALL
        .into_iter()
        .filter_map(|section| Some(section.label()).filter(|_| profile.section(section).calls > 0));
    assert_eq!(ran.collect::<Vec<_>>(), evaluated, "options are evaluated only while recorded");
    evaluated
}

#[test]
fn filters_choose_by_label_and_gate() {
    recording(|| {
        assert_eq!(recorded(" ON "), ["attn.qkv", "attn.softmax", "mlp"]);
        assert_eq!(recorded("attn.*, -Attn.Softmax"), ["attn.qkv"]);
        assert_eq!(recorded("-attn.*"), ["mlp"]);
        assert_eq!(recorded("@deep"), ["attn.copy"]);
        assert_eq!(recorded("1,@deep,"), ["attn.qkv", "attn.softmax", "attn.copy", "mlp"]);
        assert_eq!(recorded("*"), ["attn.qkv", "attn.softmax", "mlp"]);
        set_enabled(false);
        assert_eq!(recorded("on"), [""; 0]);
    });
}

#[test]
fn children_of_a_filtered_section_attach_to_the_nearest_recorded_ancestor() {
    recording(|| {
        configure(Config::new().filter("-attn.qkv"));
        time!(
            Attention::Mlp,
            time!(Attention::Qkv, (advance(1), time!(Attention::Softmax, advance(10))))
        );
        assert_tree(&take(), &[("mlp", 1, 11, 1), ("mlp/attn.softmax", 1, 10, 10)]);
    });
}
