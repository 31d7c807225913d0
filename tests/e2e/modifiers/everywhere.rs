//! One project with a `lab_thing` for each position in which an attribute can be.

use std::fmt;

use serde_json::{Value as Json, json};

use super::{calls, named, settle};
use crate::project::Project;

const NESTINGS: [&str; 4] = ["one", "list", "set", "map"];
pub const SYNTAXES: [Syntax; 3] = [Syntax::Attribute, Syntax::Block, Syntax::Dynamic];

#[derive(Clone, Copy, Debug)]
pub enum Syntax {
    Attribute,
    Block,
    Dynamic,
}

/// The way to the object under test. In each collection it is named `it`, and follows an `other`.
#[derive(Clone)]
pub struct Position {
    route: Vec<&'static str>,
    syntax: Syntax,
}

/// The top level, each nesting in each syntax, and each pair of nestings. The pairs take turns, so
/// that each syntax meets each nesting both as the outer and as the inner one.
pub fn positions() -> Vec<Position> {
    let mut positions = vec![Position { route: Vec::new(), syntax: Syntax::Block }];
    for outer in NESTINGS {
        positions.extend(SYNTAXES.map(|syntax| Position { route: vec![outer], syntax }));
    }
    let pairs = NESTINGS.into_iter().flat_map(|outer| NESTINGS.map(|inner| vec![outer, inner]));
    positions.extend(
        pairs.zip(SYNTAXES.into_iter().cycle()).map(|(route, syntax)| Position { route, syntax }),
    );
    positions
}

/// The name of its resource and its file.
impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.iter().try_for_each(|nesting| write!(f, "{nesting}_"))?;
        write!(f, "{:?}", self.syntax)
    }
}

impl Position {
    pub fn is_in_set(&self) -> bool {
        self.route.contains(&"set")
    }

    pub fn resource(&self, syntax: Syntax, arguments: &str) -> String {
        let body = self
            .route
            .iter()
            .rfold(arguments.to_owned(), |body, nesting| Self::nest(syntax, nesting, &body));
        format!("resource \"lab_thing\" \"{self}\" {{\nname = \"{self}\"\n{body}\n}}\n")
    }

    fn nest(syntax: Syntax, nesting: &str, body: &str) -> String {
        let (other, it) = ("{ name = \"other\" }", format!("{{\nname = \"it\"\n{body}\n}}"));
        let content = format!("content {{\nname = {nesting}.value\n{body}\n}}");
        let dynamic = |labels| {
            format!("dynamic \"{nesting}\" {{\nfor_each = [\"it\"]\n{labels}\n{content}\n}}")
        };
        match (syntax, nesting) {
            (Syntax::Attribute, "one") => format!("one = {it}"),
            (Syntax::Attribute, "map") => format!("map = {{ other = {other}, it = {it} }}"),
            (Syntax::Attribute, _) => format!("{nesting} = [{other}, {it}]"),
            (Syntax::Block, "one") => format!("one {it}"),
            (Syntax::Block, "map") => format!("map \"other\" {other}\nmap \"it\" {it}"),
            (Syntax::Block, _) => format!("{nesting} {other}\n{nesting} {it}"),
            (Syntax::Dynamic, "one") => dynamic(""),
            (Syntax::Dynamic, "map") => {
                format!("map \"other\" {other}\n{}", dynamic("labels = [map.value]"))
            }
            (Syntax::Dynamic, _) => format!("{nesting} {other}\n{}", dynamic("")),
        }
    }

    /// The JSON pointer to the object under test, in a whole `lab_thing`.
    pub fn pointer(&self, thing: &Json) -> String {
        self.route.iter().fold(String::new(), |outer, nesting| {
            let pointer = format!("{outer}/{nesting}");
            match (*nesting, thing.pointer(&pointer).and_then(Json::as_array)) {
                ("one", _) => pointer,
                (_, Some(items)) => {
                    format!("{pointer}/{}", items.iter().position(|it| it["name"] == "it").unwrap())
                }
                _ => format!("{pointer}/it"),
            }
        })
    }

    pub fn within<'a>(&self, thing: &'a Json) -> &'a Json {
        thing.pointer(&self.pointer(thing)).unwrap_or_else(|| panic!("no {self} in {thing}"))
    }

    /// The path to an attribute as `replace_paths` has it, which ends at a set.
    pub fn steps_to(&self, attribute: &str) -> Vec<Json> {
        let mut steps = Vec::new();
        for nesting in &self.route {
            steps.push(json!(nesting));
            match *nesting {
                "set" => return steps,
                "list" => steps.push(json!(1)),
                "map" => steps.push(json!("it")),
                _ => {}
            }
        }
        [steps, vec![json!(attribute)]].concat()
    }

    /// A pattern for what comes before an attribute's name in a message.
    pub fn prefix_pattern(&self) -> String {
        let step = |nesting: &&str| match *nesting {
            "list" => r"list\[1\]\.",
            "set" => r"set\[[01]\]\.",
            "map" => r#"map\["it"\]\."#,
            _ => r"one\.",
        };
        self.route.iter().map(step).collect()
    }
}

/// What a plan does to one position's resource.
pub struct Change {
    pub position: Position,
    pub json: Json,
}

impl Change {
    pub fn before(&self) -> &Json {
        self.position.within(&self.json["before"])
    }

    pub fn after(&self) -> &Json {
        self.position.within(&self.json["after"])
    }

    /// Whether a mask such as `after_unknown` holds for an attribute, or for anything around it.
    pub fn is(&self, mask: &str, attribute: &str) -> bool {
        let pointer = format!("{}/{attribute}/", self.position.pointer(&self.json["after"]));
        let mut outer = pointer.match_indices('/').map(|(end, _)| &pointer[..end]);
        outer.any(|pointer| self.json[mask].pointer(pointer) == Some(&Json::Bool(true)))
    }
}

pub struct Everywhere {
    pub project: Project,
}

impl Everywhere {
    /// `arguments` are lines of `name = value`, for the object under test in every position.
    pub fn new(arguments: &str) -> Self {
        let everywhere = Self { project: Project::lab("") };
        everywhere.configure(arguments);
        everywhere
    }

    #[track_caller]
    pub fn applied(arguments: &str) -> Self {
        let everywhere = Self::new(arguments);
        everywhere.project.apply("");
        everywhere
    }

    pub fn configure(&self, arguments: &str) {
        for position in positions() {
            self.project
                .write(&format!("{position}.tf"), position.resource(position.syntax, arguments));
        }
    }

    /// Saves a plan, which must have these actions in every position.
    #[track_caller]
    pub fn plan(&self, actions: &[&str]) -> Vec<Change> {
        let plan = self.project.plan_json("");
        let change = |position: Position| {
            let json = named(&plan["resource_changes"], &position.to_string())["change"].clone();
            assert_eq!(json["actions"], json!(actions), "{position}");
            Change { position, json }
        };
        positions().into_iter().map(change).collect()
    }

    #[track_caller]
    pub fn settle(&self) {
        settle(&self.project);
    }

    /// Each position's whole object in `state pull`.
    pub fn stored(&self) -> Vec<(Position, Json)> {
        let state = self.project.state_json();
        let thing = |position: &Position| {
            named(&state["resources"], &position.to_string())["instances"][0]["attributes"].clone()
        };
        positions().into_iter().map(|position| (position.clone(), thing(&position))).collect()
    }

    #[track_caller]
    pub fn assert_stored(&self, attribute: &str, value: impl Into<Json>) {
        let value = value.into();
        for (position, thing) in self.stored() {
            assert_eq!(position.within(&thing)[attribute], value, "{position}");
        }
    }

    /// Checks the latest call of a kind, in every position.
    #[track_caller]
    pub fn assert_sent(&self, kind: &str, attribute: &str, value: impl Into<Json>) {
        let (latest_first, value): (Json, _) =
            (calls(&self.project, kind).into_iter().rev().collect(), value.into());
        for position in positions() {
            let call = named(&latest_first, &position.to_string());
            assert_eq!(position.within(&call["inputs"])[attribute], value, "{position}");
        }
    }

    /// Requires just one problem in each position, which says `words`. In them, `@` stands for the
    /// path to the object under test.
    #[track_caller]
    pub fn assert_problem(&self, severity: &str, words: &str) {
        let report = self.project.run("validate -json").exits((severity == "error").into()).json();
        for position in positions() {
            let all = report["diagnostics"].as_array().unwrap().iter();
            let here: Vec<_> =
                all.filter(|it| it["range"]["filename"] == format!("{position}.tf")).collect();
            let [problem] = here[..] else { panic!("{position} has {here:#?}") };
            let pattern = regex::escape(words).replace('@', &position.prefix_pattern());
            let text = ["summary", "detail"]
                .map(|part| problem[part].as_str().unwrap_or_default())
                .join("\n");
            assert!(regex::Regex::new(&pattern).unwrap().is_match(&text), "{position}: {text}");
            assert_eq!(problem["severity"], severity, "{position}");
        }
    }
}
