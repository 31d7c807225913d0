//! What a resource type, a data source or a provider's settings may hold, as plain data.

mod package;
mod rule;
mod secrecy;

pub use package::Package;
pub use rule::{Literal, Measure, Relation, Requirement, Rule, Wording};
use serde::{Deserialize, Deserializer, Serialize};

use crate::limits::deeper;
use crate::{Names, Step, Text, Type, Value, types::sorted_by_name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Schema {
    /// Stored with each object, so that older objects can be upgraded.
    pub version: u64,
    pub description: String,
    /// What to use instead.
    pub deprecated: Option<String>,
    /// Whether a stray key in an object is an error, rather than dropped as plugins expect.
    pub strict: bool,
    pub block: Block,
}

impl Schema {
    pub fn new(block: Block) -> Self {
        Self { block, ..Self::default() }
    }

    /// The type of its objects.
    pub fn ty(&self) -> Type {
        self.block.ty()
    }
}

/// The attributes of one object, sorted by name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "StoredBlock")]
pub struct Block {
    attributes: Vec<Attribute>,
    ty: Type,
    has_secrets: bool,
    /// What holds for the object as a whole, such as checks across its attributes.
    pub rules: Vec<Rule>,
}

type StoredBlock = (Vec<(Text, Attribute)>, Vec<Rule>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attribute {
    pub shape: Shape,
    pub description: String,
    pub required: bool,
    pub optional: bool,
    /// The provider may set it. With `optional`, it does so where the configuration does not.
    pub computed: bool,
    pub sensitive: bool,
    /// The provider gets its value and never gives it back, so it may be ephemeral.
    pub write_only: bool,
    /// A single block that counts as empty, and not as null, where it is left out.
    pub is_group: bool,
    /// What to use instead.
    pub deprecated: Option<String>,
    pub default: Option<Value>,
    /// A sibling that this attribute repeats. What is secret there is concealed here.
    pub copy_of: Option<Text>,
    pub rules: Vec<Rule>,
    /// Its name in the file that it was read from, if that is spelled otherwise.
    pub original_name: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// A value with no schema inside it.
    Plain(Type),
    Nested(Nested),
}

/// Objects with attributes of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nested {
    pub nesting: Nesting,
    pub syntax: Syntax,
    pub block: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Nesting {
    Single,
    List,
    Set,
    Map,
}

/// How nested objects are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Syntax {
    /// `disks = [{ … }]`. Left out, it is null.
    Attribute,
    /// `disks { … }`, with a label in a map. Left out, a collection is empty.
    Blocks,
    /// Either of the two. Left out, it is null.
    Either,
}

impl Nesting {
    /// The type that holds objects of type `object` in this way.
    pub fn around(self, object: Type) -> Type {
        match self {
            Self::Single => object,
            Self::List => Type::list(object),
            Self::Set => Type::set(object),
            Self::Map => Type::map(object),
        }
    }
}

impl Nested {
    /// The objects that a value of this shape holds.
    pub fn objects<'a>(&self, value: &'a Value) -> &'a [Value] {
        match self.nesting {
            Nesting::Single if !value.is_null() && !value.is_unknown() => {
                std::slice::from_ref(value)
            }
            _ => value.items(),
        }
    }

    /// A value of this shape, around other objects.
    pub fn with_objects(&self, value: &Value, mut objects: Vec<Value>) -> Value {
        if self.nesting == Nesting::Single {
            return objects.pop().unwrap_or_else(|| value.clone());
        }
        // Where the schema says `any`, the objects may have come to differ in type.
        match (objects.windows(2).all(|pair| pair[0].ty() == pair[1].ty()), value.as_fields()) {
            (true, _) => value.with_items(objects),
            (false, Some(fields)) => Value::object(fields.keys().iter().zip(objects)),
            (false, None) => Value::tuple(objects),
        }
    }
}

impl Attribute {
    /// An attribute that is not yet required, optional or computed.
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            description: String::new(),
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            is_group: false,
            deprecated: None,
            default: None,
            copy_of: None,
            rules: Vec::new(),
            original_name: None,
        }
    }

    pub fn nested(&self) -> Option<&Nested> {
        match &self.shape {
            Shape::Nested(nested) => Some(nested),
            Shape::Plain(_) => None,
        }
    }

    /// Its value where the configuration leaves it out.
    pub fn absent(&self) -> Value {
        let Some(Nested { nesting, syntax: Syntax::Blocks, block }) = self.nested() else {
            return Value::null(self.ty());
        };
        match nesting {
            Nesting::Single if self.is_group => block.empty(),
            Nesting::Single => Value::null(block.ty()),
            Nesting::List => Value::list(block.ty(), []),
            Nesting::Set => Value::set(block.ty(), []),
            Nesting::Map => Value::map(block.ty(), [] as [(Text, Value); 0]),
        }
    }

    /// Whether a configuration may set it.
    pub fn is_settable(&self) -> bool {
        self.required || self.optional
    }

    pub fn ty(&self) -> Type {
        match &self.shape {
            Shape::Plain(ty) => ty.without_optional(),
            // Such blocks may differ in type, and then make a tuple or an object.
            Shape::Nested(Nested {
                nesting: Nesting::List | Nesting::Map,
                syntax: Syntax::Blocks,
                block,
            }) if block.ty.has_dynamic() => Type::DYNAMIC,
            Shape::Nested(nested) => nested.nesting.around(nested.block.ty()),
        }
    }

    /// The type to convert a configured value to, in which nested attributes may be left out
    /// unless they are required.
    pub fn constraint(&self) -> Type {
        match &self.shape {
            Shape::Plain(ty) => *ty,
            Shape::Nested(nested) => {
                let attributes = nested.block.iter();
                let attributes =
                    attributes.map(|(name, it)| (name.clone(), it.constraint(), !it.required));
                nested.nesting.around(Type::object_constraint(attributes))
            }
        }
    }

    /// Whether it, or anything in it, may be secret.
    pub fn has_secrets(&self) -> bool {
        self.sensitive
            || self.copy_of.is_some()
            || self.nested().is_some_and(|it| it.block.has_secrets)
    }
}

impl Block {
    /// The object of a block with nothing in it.
    pub fn empty(&self) -> Value {
        Value::object_of(self.names(), self.attributes.iter().map(Attribute::absent).collect())
    }

    pub fn new(attributes: impl IntoIterator<Item = (Text, Attribute)>) -> Self {
        let (names, attributes) = sorted_by_name(attributes.into_iter().collect());
        let types: Vec<Type> = attributes.iter().map(Attribute::ty).collect();
        let has_secrets = attributes.iter().any(Attribute::has_secrets);
        let ty = Type::object_of(Names::new(&names), &types);
        Self { ty, has_secrets, attributes, rules: Vec::new() }
    }

    pub fn with_rules(self, rules: Vec<Rule>) -> Self {
        Self { rules, ..self }
    }

    /// Takes it apart, so that it can be built again with changes.
    pub fn into_parts(self) -> (Vec<(Text, Attribute)>, Vec<Rule>) {
        (self.names().iter().cloned().zip(self.attributes).collect(), self.rules)
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    pub fn names(&self) -> Names {
        self.ty.as_object().map_or_else(|| Names::new(&[]), |object| object.names())
    }

    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.names().position(name).map(|at| &self.attributes[at])
    }

    /// In the order of an object's `items`.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&'static Text, &Attribute)> {
        self.names().as_slice().iter().zip(&self.attributes)
    }

    /// Whether a path leads to a write-only attribute, or into one.
    pub fn is_write_only(&self, path: &[Step]) -> bool {
        let [Step::Attr(name), rest @ ..] = path else { return false };
        let within = |nested: &Nested| {
            let own_steps = usize::from(nested.nesting != Nesting::Single);
            rest.get(own_steps..).is_some_and(|rest| nested.block.is_write_only(rest))
        };
        self.get(name).is_some_and(|it| it.write_only || it.nested().is_some_and(within))
    }
}

impl Default for Block {
    fn default() -> Self {
        Self::new([])
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (attributes, rules): StoredBlock = deeper(deserializer)?;
        Ok(Self::new(attributes).with_rules(rules))
    }
}

impl From<Block> for StoredBlock {
    fn from(block: Block) -> Self {
        block.into_parts()
    }
}
