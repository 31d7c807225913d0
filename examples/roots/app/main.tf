terraform {
  backend "local" {}
}

data "terraform_remote_state" "data" {
  backend = "local"
  config  = { path = "../data/terraform.tfstate" }
}

resource "terraform_data" "policy" {
  triggers_replace = "publish to ${data.terraform_remote_state.data.outputs.topic_arn}"
}
