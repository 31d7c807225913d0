terraform {
  required_providers {
    random = { source = "hashicorp/random" }
  }

  backend "local" {}
}

variable "region" {
  default = "eu-west"
}

variable "web_size" {
  default = "small"
}

resource "random_pet" "network" {
  keepers = { region = var.region }
}

# terraform_data stands in for real servers, so that this example needs no account.
resource "terraform_data" "database" {
  input            = { size = "large", team = "data" }
  triggers_replace = random_pet.network.id
}

resource "terraform_data" "web" {
  count = 2
  input = { size = var.web_size, team = "shop", database = terraform_data.database.id }
}

output "network" {
  value = random_pet.network.id
}
