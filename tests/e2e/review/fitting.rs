//! Fitting a limit.

use super::changed_estate;
use crate::project::Project;

/// The lines outside folds. It asserts that no fold or fence is left open.
#[track_caller]
pub fn open_lines(markdown: &str) -> Vec<&str> {
    let (mut depth, mut fence, mut open) = (0, None, Vec::new());
    for line in markdown.lines() {
        let ticks = line.len() - line.trim_start_matches('`').len();
        open.extend((depth == 0).then_some(line));
        match fence {
            Some(length) if ticks >= length => fence = None,
            Some(_) => {}
            None if ticks >= 3 => fence = Some(ticks),
            None if line.starts_with("<details>") => depth += 1,
            None if line == "</details>" => depth -= 1,
            None => {}
        }
    }
    assert_eq!((depth, fence), (0, None), "{markdown}");
    open
}

#[test]
fn five_thousand_retags_and_one_replacement_are_a_short_comment() {
    let project = Project::new(
        r#"locals { tags = { cost = "a" } }
resource "terraform_data" "fleet" {
  count = 5000
  input = merge(local.tags, { name = "node-${count.index}" })
}
resource "terraform_data" "primary" { triggers_replace = "north" }
"#,
    )
    .edited(&[("\"a\"", "\"b\""), ("north", "south")]);
    let review = project.review("");
    assert!(review.len() <= 65_536 && open_lines(&review).len() < 60);
    insta::assert_snapshot!(review);
}

#[test]
fn detail_goes_in_the_order_of_risk() {
    let blocks = |word: &str| {
        let block = |at: usize| {
            format!(
                "resource \"terraform_data\" \"replaced{at}\" {{\n  count = 2\n  triggers_replace = {{ key{at} = \"{word}\" }}\n  input = \"also {word} {at}\"\n}}\n\
                 resource \"terraform_data\" \"updated{at}\" {{ input = {{ field{at} = \"{word}\" }} }}\n\
                 resource \"terraform_data\" \"{word}{at}\" {{ input = {{ {word}{at} = \"{}\" }} }}\n",
                "x".repeat(600)
            )
        };
        (0..60).map(block).collect::<String>()
    };
    let project = Project::new(&blocks("old")).then(&blocks("new"));
    project.run("plan -out=saved.plan").success();
    project.write("review.json", project.run("review saved.plan -format=json").success().stdout);
    // Each is whole for as long as any of the one before it is there.
    let details: [fn(usize) -> String; 7] = [
        |at| format!("+ input.new{at} = "),
        |at| format!("input.field{at} = \"new\""),
        |at| format!("`terraform_data.updated{at}`"),
        |at| format!("also new {at}\""),
        |at| format!("`triggers_replace` changes, at `main.tf:{}`", 7 * at + 3),
        |at| format!("`main.tf:{}`", 7 * at + 3),
        |at| format!("`terraform_data.replaced{at}`"),
    ];
    let mut seen = Vec::new();
    for limit in [
        0, 100_000, 65_000, 45_000, 38_000, 33_000, 30_000, 26_000, 20_000, 14_000, 9_000, 7_000,
        5_000, 3_000, 2_000,
    ] {
        let review = project.review(&format!("review.json -max-size={limit}"));
        open_lines(&review);
        assert!(
            review
                .starts_with("### ⚠️ 60 to destroy, 120 to replace, 60 to update, 60 to create\n")
        );
        assert!(
            limit == 0 || (review.len() <= limit && review.contains("To fit, this leaves out")),
            "{limit}"
        );
        let kept = details.map(|detail| (0..60).filter(|at| review.contains(&detail(*at))).count());
        assert!(kept.windows(2).all(|pair| pair[0] == 0 || pair[1] == 60), "{limit}: {kept:?}");
        seen.push(kept);
    }
    assert_eq!((seen[0], &seen.last().unwrap()[..6]), ([60; 7], &[0; 6][..]));
}

#[test]
fn a_destroy_keeps_as_many_keys_as_fit() {
    let project = Project::new("resource \"terraform_data\" \"node\" { count = 900 }")
        .edited(&[("900", "0")]);
    let review = project.review("-max-size=3000");
    assert!(review.len() > 2900 && review.len() <= 3000, "{review}");
    assert!(
        review.contains("**900 × `terraform_data.node`**, from `main.tf:1`")
            && review.contains("of 900 addresses"),
        "{review}"
    );
}

#[test]
fn a_long_value_keeps_the_part_that_changes() {
    let hcl = format!(
        "resource \"terraform_data\" \"a\" {{ input = \"{0} needle {0}\" }}",
        "hay ".repeat(20_000)
    );
    let review = Project::new(&hcl).edited(&[("needle", "thread")]).review("");
    assert!(
        review.len() < 1000 && review.contains(" needle ") && review.contains(" thread "),
        "{review}"
    );
}

#[test]
fn a_review_that_fits_loses_nothing() {
    let project = changed_estate();
    assert_eq!(project.review(""), project.review("-max-size=0"));
}
