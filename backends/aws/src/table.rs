//! The DynamoDB table, which holds two items for a state: its lock, and the MD5 of its file.

use std::sync::Arc;

use esker_http::{Error, Response};
use esker_store::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Api, Client};
use crate::protocol::code;

/// Each method takes the state's path, which is `BUCKET/KEY`.
pub struct Table {
    pub name: String,
    pub client: Arc<Client>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Found {
    item: Option<Value>,
}

impl Table {
    /// The lock's JSON.
    pub async fn lock(&self, path: &str) -> Result<Option<String>> {
        Ok(self.get(path, "Info").await?)
    }

    /// False if there is a lock already.
    pub async fn add_lock(&self, path: &str, info: &str) -> Result<bool> {
        self.add(path, "Info", info).await
    }

    /// It leaves a lock with any other JSON alone.
    pub async fn remove_lock(&self, path: &str, info: &str) -> Result {
        let body = json!({
            "Key": key(path),
            "ConditionExpression": "Info = :info",
            "ExpressionAttributeValues": { ":info": { "S": info } },
        });
        condition_held(self.call("DeleteItem", body).await).map(drop)
    }

    /// As in Terraform, one who may read the state and not the table goes without this check.
    pub async fn digest(&self, path: &str) -> Result<Option<String>> {
        match self.get(&digest_id(path), "Digest").await {
            Err(error) if code(&error) == "AccessDeniedException" => Ok(None),
            outcome => Ok(outcome?.filter(|it| hex::decode(it).is_ok_and(|it| it.len() == 16))),
        }
    }

    /// A digest that another program has stored in the meantime is the newer one, and stays.
    pub async fn add_digest(&self, path: &str, digest: &str) -> Result {
        self.add(&digest_id(path), "Digest", digest).await.map(drop)
    }

    pub async fn remove_digest(&self, path: &str) -> Result {
        self.call("DeleteItem", json!({ "Key": key(&digest_id(path)) })).await?;
        Ok(())
    }

    async fn get(&self, id: &str, field: &str) -> Result<Option<String>, Error> {
        let body = json!({
            "Key": key(id),
            "ConsistentRead": true,
            "ProjectionExpression": format!("LockID, {field}"),
        });
        let found: Found = self.call("GetItem", body).await?.json()?;
        let item = found.item.filter(|item| item.get("LockID").is_some());
        Ok(item.map(|item| item[field]["S"].as_str().unwrap_or_default().into()))
    }

    async fn add(&self, id: &str, field: &str, value: &str) -> Result<bool> {
        let body = json!({
            "Item": { "LockID": { "S": id }, field: { "S": value } },
            "ConditionExpression": "attribute_not_exists(LockID)",
        });
        condition_held(self.call("PutItem", body).await)
    }

    async fn call(&self, action: &str, mut body: Value) -> Result<Response, Error> {
        body["TableName"] = json!(self.name);
        self.client.call(Api::DynamoDb, action, body).await.map_err(|error| {
            match code(&error).as_str() {
                "ResourceNotFoundException" => error.help(format!(
                    "check that the table `{}` is in {}",
                    self.name, self.client.region
                )),
                _ => error,
            }
        })
    }
}

fn key(id: &str) -> Value {
    json!({ "LockID": { "S": id } })
}

fn digest_id(path: &str) -> String {
    format!("{path}-md5")
}

fn condition_held(outcome: Result<Response, Error>) -> Result<bool> {
    match outcome {
        Ok(_) => Ok(true),
        Err(error) if code(&error) == "ConditionalCheckFailedException" => Ok(false),
        Err(error) => Err(error.into()),
    }
}
