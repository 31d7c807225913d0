"""A configuration of many SQS queues and IAM roles, with its objects in moto and in the state.

The provider waits 25 s for each queue that it creates. So the objects are made in moto directly, one queue and one role
are imported, and the state of the others is copied from those.
"""

import json
import re
import urllib.parse
from pathlib import Path

from .aws_workspace import QUIET, Workspace
from .moto_server import Moto

REGION = "us-east-1"
# The provider imports only ids of this form. An id is an argument of a call, which still goes to moto.
QUEUE_ID_PREFIX = f"https://sqs.{REGION}.amazonaws.com/123456789012/"
EDITED_QUEUE = 0
TRUST_POLICY = {
    "Version": "2012-10-17",
    "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}],
}
QUEUE_ATTRIBUTES = {"VisibilityTimeout": "60", "MaximumMessageSize": "262144"}


def name_of(number: int) -> str:
    return f"service-{number:05}"


def write_configuration(folder: Path, services: int, is_edited: bool = False) -> None:
    """Each service has a queue, and a role that refers to the queue. The edit changes one queue."""
    timeouts = {name_of(number): 90 if is_edited and number == EDITED_QUEUE else 60 for number in range(services)}
    (folder / "main.tf").write_text(f"""provider "aws" {{
  region = "{REGION}"
}}

locals {{
  timeouts = {json.dumps(timeouts, indent=2)}
}}

resource "aws_sqs_queue" "service" {{
  for_each                   = local.timeouts
  name                       = each.key
  visibility_timeout_seconds = each.value
  tags                       = {{ service = each.key }}
}}

resource "aws_iam_role" "service" {{
  for_each           = local.timeouts
  name               = each.key
  description        = "Reads ${{aws_sqs_queue.service[each.key].name}}"
  assume_role_policy = jsonencode({json.dumps(TRUST_POLICY)})
}}
""")


def headers_for(service: str, content_type: str) -> dict[str, str]:
    """moto finds the service in the signature's scope, and does not check the signature."""
    scope = f"dummy-access-key/20260101/{REGION}/{service}/aws4_request"
    return {"Authorization": f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0", "Content-Type": content_type}


def create_queue(moto: Moto, name: str) -> None:
    headers = headers_for("sqs", "application/x-amz-json-1.0") | {"X-Amz-Target": "AmazonSQS.CreateQueue"}
    body = json.dumps({"QueueName": name, "Attributes": QUEUE_ATTRIBUTES, "tags": {"service": name}})
    moto.call("POST", "/", body, headers)


def create_role(moto: Moto, name: str) -> dict[str, str]:
    """Gives the attributes that moto chose."""
    form = {"Action": "CreateRole", "Version": "2010-05-08", "RoleName": name, "Description": f"Reads {name}"}
    body = urllib.parse.urlencode(form | {"AssumeRolePolicyDocument": json.dumps(TRUST_POLICY)})
    role = dict(re.findall(r"<(\w+)>([^<]+)</", moto.call("POST", "/", body, headers_for("iam", "application/x-www-form-urlencoded"))))
    return {"unique_id": role["RoleId"], "create_date": role["CreateDate"][: len("2026-01-01T00:00:00")] + "Z"}


def seed(engine: Workspace, moto: Moto, services: int) -> str:
    """Makes the objects, and gives their state, which the engine has too."""
    names = [name_of(number) for number in range(services)]
    for name in names:
        create_queue(moto, name)
    roles = [create_role(moto, name) for name in names]

    write_configuration(engine.folder, 1)
    engine.init()
    engine.run("import", *QUIET, f'aws_sqs_queue.service["{names[0]}"]', QUEUE_ID_PREFIX + names[0])
    engine.run("import", *QUIET, f'aws_iam_role.service["{names[0]}"]', names[0])
    engine.run("apply", *QUIET, "-auto-approve")
    state = json.loads(engine.state())
    for resource in state["resources"]:
        first = json.dumps(resource["instances"][0])
        resource["instances"] = [json.loads(first.replace(names[0], name)) for name in names]
        if resource["type"] == "aws_iam_role":
            for instance, chosen in zip(resource["instances"], roles, strict=True):
                instance["attributes"] |= chosen
    state["serial"] += 1
    text = json.dumps(state)
    (engine.folder / "seeded.json").write_text(text)
    engine.run("state", "push", "seeded.json")
    write_configuration(engine.folder, services, is_edited=True)
    return text
