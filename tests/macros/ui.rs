//! Each mistake gives one error, which is the same with profiling off and on. `TRYBUILD=overwrite`
//! renews the expected output.

use std::fs;

#[test]
fn mistakes_get_the_expected_errors() {
    trybuild::TestCases::new().compile_fail("tests/macros/ui/*.rs");
}

#[test]
fn each_mistake_expects_one_error() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/macros/ui");
    let cases = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for case in cases.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let expected = fs::read_to_string(case.with_extension("stderr")).unwrap();
        let is_headline = |line: &&str| line.starts_with("error") || line.starts_with("warning");
        assert_eq!(expected.lines().filter(is_headline).count(), 1, "{}", case.display());
    }
}
