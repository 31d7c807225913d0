//! Secrets that are drawn anew for each plan and each apply, and never stored.

use esker_provider::{DataSource, Object, Op, Result, SchemaBuilder, async_trait, boolean, string};

use super::strings::{CLASSES, generate, hash, room_for_minimums};
use super::{bytes, count};
use crate::logical::Logical;

fn secret(description: &str) -> esker_provider::Attr {
    string().computed().sensitive().description(description)
}

pub(super) struct Bytes;

#[async_trait]
impl DataSource for Bytes {
    type Client = ();

    fn schema() -> SchemaBuilder {
        SchemaBuilder::new("Random bytes that are never stored.")
            .attr("length", count(1).required().description("The number of bytes."))
            .attr("base64", secret("The bytes in base64."))
            .attr("hex", secret("The bytes in lowercase hexadecimal."))
    }

    async fn read((): &(), op: &mut Op<'_>) -> Result<Object> {
        bytes::Bytes::create(op.planned())
    }
}

pub(super) struct Password;

#[async_trait]
impl DataSource for Password {
    type Client = ();

    fn schema() -> SchemaBuilder {
        let schema = SchemaBuilder::new("A random password that is never stored.");
        let schema = CLASSES.iter().fold(schema, |schema, (switch, minimum, members)| {
            schema
                .attr(*switch, boolean().default(true).description(format!("Allows `{members}`.")))
                .attr(
                    *minimum,
                    count(0)
                        .default(0)
                        .description(format!("The minimum number of `{switch}` characters.")),
                )
        });
        schema
            .attr("length", count(1).required().description("The number of characters."))
            .attr(
                "override_special",
                string().optional().description("The special characters to use."),
            )
            .attr("result", secret("The password."))
            .attr("bcrypt_hash", secret("The bcrypt hash of the password's first 72 bytes."))
            .rule(room_for_minimums())
    }

    async fn read((): &(), op: &mut Op<'_>) -> Result<Object> {
        let planned = op.planned();
        crate::blocking(|| {
            let password = generate(&planned).and_then(|result| planned.with("result", result))?;
            let hash = hash(password["result"].as_str().unwrap_or_default())?;
            password.with("bcrypt_hash", hash)
        })
        .await
    }
}
