//! No row is lost: on the clipboard, on paper, or after a change of view.

use crate::{
    build::{Builder, MS},
    page::with_page,
    profiles, samples,
};

#[test]
fn copy_gives_every_row_on_one_line() {
    with_page("copy", &profiles::sections(200), |page| {
        page.click("#hotspots button", "Copy");
        let text = page.pasted();
        let lines: Vec<Vec<_>> = text.lines().map(|line| line.split('\t').collect()).collect();
        assert_eq!(lines.len(), 201);
        assert_eq!(lines[0][..4], ["section", "self (ns)", "self % (%)", "calls"]);
        assert_eq!(lines[200][..4], ["part_199", "3000000", "0.00497512", "3"]);
        assert!(lines.iter().all(|line| line.len() == lines[0].len()));

        for (part, first, keys) in
            [("tree", "path", "Ctrl-c"), ("hotspots", "section", "Ctrl-a Ctrl-c")]
        {
            page.click(&format!("#{part} tbody td"), "");
            page.press(keys);
            let text = page.pasted();
            assert!(text.starts_with(first) && text.lines().count() == 201, "{keys}: {text}");
        }

        page.click("#hotspots input", "");
        page.type_in("part_19");
        page.click("#hotspots thead button", "section");
        page.click("#hotspots thead button", "section");
        page.click("#hotspots .caption button", "Cop");
        let text = page.pasted();
        assert_eq!(text.lines().count(), 11, "the search and the order apply");
        assert!(text.lines().nth(1).unwrap().starts_with("part_199\t"));

        page.load("copy-by-hand", &profiles::sections(45));
        page.eval("getSelection().selectAllChildren(document.querySelector('#tree tbody'))");
        page.press("Ctrl-c");
        let text = page.pasted();
        assert_eq!(text.trim().lines().count(), 45, "{text}");

        page.load("copy-tree", &samples::trainer());
        page.click("#tree button", "Collapse all");
        page.click("#tree button", "Copy");
        assert!(page.pasted().contains("\nbackward/layer [4 keys]/norm\t160000000\t400\t"));
        let lack_a_button = "[...document.querySelectorAll('table')].filter(table =>
            ![...table.closest('.call-tree, :not(.graph) > .table').querySelectorAll('button')]
                .some(button => button.textContent.startsWith('Cop'))).length";
        assert!(page.in_every_view(lack_a_button).iter().all(|count| count == 0));
    });
}

#[test]
fn a_name_does_not_become_a_formula() {
    let names = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\"=1\"", "a,=1", "a\t=1\n=2"];
    let mut run = Builder::new(100 * MS);
    names.iter().for_each(|name| _ = run.call(name, MS));
    with_page("formulas", &run.finish(), |page| {
        page.click("#tree button", "Copy");
        let text = page.pasted();
        let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(text.as_bytes());
        let cells: Vec<_> = reader.records().map(|record| record.unwrap()[0].to_owned()).collect();
        let expected =
            ["'=1+1", "'+1", "'-1+1", "'@SUM(A1)", "' =1", "'\"=1\"", "a,=1", r"a\t=1\n=2"];
        assert_eq!(cells, expected);
        assert!(text.contains("\n\"a,=1\"\t"), "a spreadsheet may split at commas too");

        page.eval("getSelection().selectAllChildren(document.querySelector('main'))");
        page.press("Ctrl-c");
        let text = page.pasted();
        assert!(text.contains("'=1+1"), "{text}");
        let is_formula =
            |cell: &str| cell.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        assert!(!text.split(['\t', '\n']).any(is_formula), "{text}");
    });
}

#[test]
fn paper_has_every_row_and_column() {
    with_page("print", &profiles::sections(150), |page| {
        page.eval("document.querySelector('#tree .grid').scrollTop = 28 * 100");
        page.settle();
        let Some(text) = page.print("rows", "pdftotext", &["-layout"]) else { return };
        let text = String::from_utf8(text).unwrap();
        for at in 0..150 {
            // The last column, p99, is the length of one call.
            let (name, last) = (
                format!("part_{at:03}"),
                phasetime_report::units::duration(crate::build::ms(150 - at)),
            );
            let is_whole = |line: &&str| {
                line.trim().starts_with(&name) && line.matches(&last.to_string()).count() >= 6
            };
            assert_eq!(
                text.lines().filter(is_whole).count(),
                2,
                "{name} in the tree and in Sections:\n{text}"
            );
        }
        assert_eq!(page.eval("document.querySelector('#tree .grid').scrollTop"), 2800);
    });
}

#[test]
fn paper_says_how_many_rows_are_past_its_limit() {
    let mut run = Builder::new(5000 * MS);
    run.call("serve", 3000 * MS);
    (0..2010).for_each(|at| _ = run.call(&format!("serve/request[{at}]"), MS));
    run.call("stop", MS);
    with_page("long-print", &run.finish(), |page| {
        page.click("#tree button", "Every key");
        page.eval("dispatchEvent(new Event('beforeprint'))");
        let last = page.texts("#keys tbody tr:nth-last-child(-n + 2) > :first-child");
        assert_eq!(last, ["1999", "10 more rows are not printed. Search, or use Copy."]);
        let roots = page.texts("#tree tbody tr > :first-child");
        assert_eq!(
            roots,
            ["serve", "stop", "2,011 more rows are not printed. Search, or use Copy."]
        );
    });
}

#[test]
fn a_table_has_its_rows_after_a_change_of_view() {
    let mut run = Builder::new(1000 * MS);
    (0..400).for_each(|at| _ = run.call(&format!("request[{at}]"), MS));
    with_page("views", &run.finish(), |page| {
        page.click("#tree button", "Every key");
        page.eval("document.querySelector('#tree .grid').scrollTop = 1e6");
        page.settle();
        assert_eq!(page.texts("#tree tbody th").last().unwrap(), "request [399]");
        page.click("#tree button", "Keys summed");
        page.click("#tree button", "Every key");
        assert_eq!(page.texts("#tree tbody th")[0], "request [0]");
        assert!(page.is_in_view("#tree tbody th"));
    });
}
