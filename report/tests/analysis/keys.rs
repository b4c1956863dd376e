//! Tables by key.

use phasetime_report::{
    analysis::{Analysis, KeyRow},
    model::Nesting,
};

use crate::{
    build::{Builder, MS, assert_near, ms},
    samples::trainer,
};

fn totals(rows: &[KeyRow]) -> Vec<String> {
    rows.iter().map(|row| format!("{}: {:?}", row.key, row.timing.total)).collect()
}

#[test]
fn passes_over_the_same_layers_stand_side_by_side() {
    let profile = trainer();
    let layers = Analysis::new(&profile).layers;
    let [forward, backward] = &layers[0].columns[..] else { panic!("{layers:?}") };
    assert_eq!([&forward.name, &backward.name], ["forward/layer", "backward/layer"]);
    assert_eq!(totals(&forward.rows), ["0: 95ms", "1: 95ms", "2: 235ms", "3: 95ms"]);
    assert_eq!(backward.mean, ms(260));
    assert_near(backward.spread, 280.0 / 260.0);
    assert_eq!(
        backward.rows.iter().map(KeyRow::is_hot).collect::<Vec<_>>(),
        [false, false, true, false]
    );
}

#[test]
fn a_layers_operations_add_up_to_it() {
    let profile = trainer();
    let forward = &Analysis::new(&profile).layers[0].columns[0];
    let names: Vec<_> = forward.operations.iter().map(|operation| &operation.name).collect();
    assert_eq!(names, ["gemm", "norm", "layer"]);
    assert_eq!(forward.rows[2].operations, [(0, ms(210)), (1, ms(20)), (2, ms(5))]);
}

#[test]
fn layers_are_in_numeric_order_and_other_keys_are_not_compared() {
    let mut run = Builder::new(1000 * MS);
    for (key, time) in [("*", 500), ("10", 3), ("9", 1), ("-1", 2)] {
        run.call(&format!("layer[{key}]"), time * MS);
    }
    let table = &Analysis::new(&run.finish()).layers[0].columns[0];
    assert_eq!(totals(&table.rows), ["-1: 2ms", "9: 1ms", "10: 3ms", "other keys: 500ms"]);
    assert_eq!(table.mean, ms(2));
    assert!(!table.rows.iter().any(KeyRow::is_hot), "1.5x is not above 1.5x");
}

#[test]
fn kernels_are_ranked_and_summed_into_families() {
    let mut run = Builder::new(1000 * MS);
    run.call("a/kernel[gemm 8x8]", 3 * MS);
    run.call("b/kernel[gemm 8x8]", 3 * MS);
    run.call("b/kernel[add]", 7 * MS);
    run.call("b/kernel[gemm 9x9]", 5 * MS);
    run.nesting = Nesting::InSameSection;
    run.call("b/kernel[gemm 9x9]/kernel[gemm 8x8]", 2 * MS);
    let table = &Analysis::new(&run.finish()).keys[0];
    assert_eq!(totals(&table.rows), ["gemm 8x8: 8ms", "add: 7ms", "gemm 9x9: 5ms"]);
    assert_eq!(totals(&table.families), ["gemm: 11ms", "add: 7ms"]);
}
