terraform {
  backend "local" {}
}

data "terraform_remote_state" "network" {
  backend = "local"
  config  = { path = "../network/terraform.tfstate" }
}

resource "terraform_data" "subnet" {
  input = cidrsubnet(data.terraform_remote_state.network.outputs.cidr, 8, 1)
}

module "orders" {
  source = "../modules/topic"
  team   = "orders"
}

output "topic_arn" {
  value = module.orders.arn
}
