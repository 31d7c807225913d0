use esker_value::schema::{Attribute, Block, Nested, Nesting, Shape, Syntax};
use esker_value::{Schema, Source, Type};

use crate::syntax::parse_json;
use crate::testing::{Unknowns, assert_mentions, body, runtime};
use crate::{Body, decode_body};

fn attribute(shape: Shape, change: fn(&mut Attribute)) -> Attribute {
    let mut attribute = Attribute::new(shape);
    change(&mut attribute);
    attribute
}

fn schema() -> Schema {
    let disk = Block::new([
        ("size".into(), attribute(Shape::Plain(Type::NUMBER), |it| it.required = true)),
        ("id".into(), attribute(Shape::Plain(Type::STRING), |it| it.computed = true)),
    ]);
    let nested = |nesting, syntax| {
        let shape = Shape::Nested(Nested { nesting, syntax, block: disk.clone() });
        attribute(shape, |it| it.optional = true)
    };
    let mut schema = Schema::new(Block::new([
        ("disk".into(), nested(Nesting::List, Syntax::Blocks)),
        ("boot".into(), nested(Nesting::Single, Syntax::Blocks)),
        ("named".into(), nested(Nesting::Map, Syntax::Blocks)),
        ("spare".into(), nested(Nesting::Set, Syntax::Either)),
        ("extra".into(), nested(Nesting::List, Syntax::Attribute)),
    ]));
    schema.strict = true;
    schema
}

fn decoded(text: &str) -> String {
    value_of(&body(text))
}

fn decoded_json(properties: &str) -> String {
    let text = format!(r#"{{"resource": {{"a": {{"b": {{ {properties} }} }} }} }}"#);
    value_of(&parse_json(Source::new("main.tf.json", text)).unwrap().blocks[0].body)
}

fn value_of(body: &Body) -> String {
    let header = Source::new("header", "").span(0..0);
    match decode_body(body, &schema(), header, &runtime(), &Unknowns) {
        Ok(value) => {
            assert_eq!(value.ty(), schema().ty());
            value.to_string()
        }
        Err(errors) => errors.to_string(),
    }
}

fn dynamic(name: &str, arguments: &str, content: &str) -> String {
    format!("dynamic \"{name}\" {{\n{arguments}\ncontent {{\n{content}\n}}\n}}\n")
}

#[test]
fn what_is_left_out_is_null_or_empty() {
    assert_eq!(decoded(""), "{boot = null, disk = [], extra = null, named = {}, spare = null}");
}

#[test]
fn blocks_follow_their_nesting() {
    assert_mentions(
        decoded,
        &[
            ("boot { size = \"1\" }", "boot = {id = null, size = 1}"),
            ("named \"a\" { size = 1 }", "named = {a = {id = null, size = 1}}"),
            ("spare { size = 1 }\nspare { size = 1 }", "spare = [{id = null, size = 1}]"),
            ("spare = [{ size = 1 }]", "spare = [{id = null, size = 1}]"),
            ("extra = [{ size = sensitive(1) }]", "size = (sensitive value)"),
        ],
    );
}

#[test]
fn dynamic_blocks_expand_in_place() {
    let mixed =
        dynamic("disk", "for_each = [5]", "size = disk.value + disk.key") + "disk { size = 6 }";
    let labelled = "for_each = { a = 1 }\niterator = it\nlabels = [it.key]";
    assert_mentions(
        decoded,
        &[
            (&mixed, "disk = [{id = null, size = 5}, {id = null, size = 6}]"),
            (&dynamic("named", labelled, "size = it.value"), "named = {a = {id = null, size = 1}}"),
            (
                &dynamic("disk", "for_each = sensitive([1])", "size = 1"),
                "disk = [(sensitive value)]",
            ),
            (&dynamic("disk", "for_each = var.list", "size = disk.value.x"), "disk = (known after"),
            (&dynamic("disk", "for_each = var.list", "sise = 1"), "did you mean `size`?"),
            (&dynamic("disk", "for_each = null", "size = 1"), "Cannot loop over null"),
            (&dynamic("boot", "for_each = [1, 2]", "size = 1"), "Only one `boot` block"),
            (&dynamic("disk", "", ""), "needs `for_each`"),
        ],
    );
}

#[test]
fn errors_are_found_at_any_depth() {
    assert_eq!(decoded("dsik {}\nboot { id = \"x\" }\nextra = 1").lines().count(), 4);
    assert_mentions(
        decoded,
        &[
            ("dsik {}", "Unsupported block `dsik`; did you mean `disk`?"),
            ("disk = []", "is a block, not an argument"),
            ("extra {}", "`extra = [{ … }]`"),
            ("\ndisk {}", "main.tf:2: The required argument `size` is missing"),
            ("disk { size = null }", "`size` is null"),
            ("disk \"a\" { size = 1 }", "takes no labels"),
            ("spare = []\nspare { size = 1 }", "both as an argument and as a block"),
            ("extra = [{\nsize = 1\nid = \"x\"\n}]", "main.tf:3: `id` cannot be set"),
            ("extra = [{ size = null }]", "`size` is null"),
            ("extra = [{\nsize = []\n}]", "main.tf:2: Invalid value for `extra`"),
            ("extra = [{ sise = 1 }]", "No such attribute: `extra[0].sise`; did you mean `size`?"),
        ],
    );
}

#[test]
fn the_schema_says_which_json_properties_are_blocks() {
    assert_mentions(
        decoded_json,
        &[
            (r#""disk": {"size": 1, "//": "${"}"#, "disk = [{id = null, size = 1}]"),
            (r#""disk": [{"size": 1}], "disk": {"size": 2}"#, "1}, {id = null, size = 2}]"),
            (r#""disk": null, "boot": []"#, "boot = null, disk = []"),
            (r#""named": {"a": {"size": 1}}"#, "named = {a = {id = null, size = 1}}"),
            (r#""spare": []"#, "spare = []"),
            (r#""spare": "${[{size = 1}]}""#, "spare = [{id = null, size = 1}]"),
            (r#""extra": [{"size": 1}]"#, "extra = [{id = null, size = 1}]"),
            (
                r#""dynamic": {"disk": {"for_each": [1], "iterator": "d",
                    "content": {"size": "${d.value}"}}}, "disk": {"size": 2}"#,
                "disk = [{id = null, size = 1}, {id = null, size = 2}]",
            ),
            (r#""disk": "${[]}""#, "`disk` is a block, not an argument"),
            (r#""disk": {"sise": 1}"#, "did you mean `size`?"),
            (r#""extra": [], "extra": []"#, "`extra` is set twice"),
        ],
    );
}
