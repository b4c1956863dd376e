use phasetime_report::Profile;

use crate::{Folder, slowed, train};

#[test]
fn ranks_add_up_and_the_straggler_is_named() {
    let folder = Folder::new();
    for rank in 0..4 {
        let mut profile = slowed("matmul", if rank == 2 { 50 } else { 0 });
        profile.run.rank = Some(rank);
        folder.write(&format!("ranks/{rank}.json"), profile.to_json());
    }
    let summary = folder.run("merge ranks -o all.json").success();
    assert!(summary.contains("Straggler: rank 2. Its matmul takes"), "{summary}");
    let sum = Profile::from_json(&folder.read("all.json")).unwrap();
    assert_eq!(sum.section("loss").total, 4 * train().section("loss").total);
    assert_eq!(sum.warmup.unwrap().steps.count, 20);
    for format in ["text", "markdown"] {
        let shown = folder.run(&format!("show all.json -f {format}")).success();
        assert!(shown.contains("Straggler: rank 2."), "{shown}");
    }
    assert_eq!(folder.run("merge ranks -o -").success(), folder.read("all.json"));
}

#[test]
fn the_output_is_never_merged_into_itself_or_half_written() {
    let folder = Folder::new();
    folder.run("merge *.json -o all.json").success();
    let first = folder.read("all.json");
    folder.run("merge *.json -o ./all.json").is_refused("also an input");
    folder.write("cut.json", "{");
    folder.run("merge train.json cut.json -o all.json").is_refused("cut.json: the file is cut");
    assert_eq!(folder.read("all.json"), first);
}
