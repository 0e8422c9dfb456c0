//! A scenario is the same however it was saved, or else it is refused.

use crate::run;

const CLEAN: &str = "\
slurm: 22.05
timeline:
  - at: 0
    run: |
      cat <<-END
      \tindented
      \tEND
      echo 'a\tb'
  - at: 1
    expect:
      run: echo 1.50
      prints: 1.50
";

/// With a tab for each `width` spaces at the start of a line.
fn with_tabs(width: usize) -> String {
    let line = |line: &str| {
        let tabs = (line.len() - line.trim_start_matches(' ').len()) / width;
        format!("{}{}\n", "\t".repeat(tabs), &line[tabs * width..])
    };
    CLEAN.lines().map(line).collect()
}

#[test]
fn marks_line_ends_and_unambiguous_tabs_make_no_difference() {
    let wanted = run(CLEAN, "--json").exits(0).json();
    assert_eq!(wanted["transcript"][0]["output"], "indented\na\tb\n");
    for text in [
        format!("\u{FEFF}{}", CLEAN.replace('\n', "\r\n")),
        with_tabs(2),
        with_tabs(4),
        CLEAN.replace("    expect:", "\texpect:"),
        CLEAN.replace("  - at: 0", "\t- at: 0"),
    ] {
        assert_eq!(run(&text, "--json").exits(0).json(), wanted, "{text}");
    }
    run("{\n\t\"seed\": 1,\n  \t\"slurm\": \"22.05\"\n}", "").exits(0);
}

#[test]
fn a_tab_that_could_nest_in_two_ways_is_refused() {
    run("programs:\n  solver:\n\truntime: 5m\n", "")
        .exits(2)
        .says("s.yaml:3: a tab in the indentation, where the nesting depends");
    run("programs:\n   a: 1\n\tb: 2\n", "")
        .exits(2)
        .says("s.yaml:3: a tab in the indentation");
}
