terraform {
  required_providers {
    tfc = { source = "esker/tfc" }
  }
}

variable "address" {
  description = "The simulator, or https://app.terraform.io for the real service."
  default     = "http://127.0.0.1:8743"
}

variable "organization" {
  default = "acme"
}

variable "region" {
  default = "eu-west-1"
}

variable "database_password" {
  default   = "only-an-example"
  sensitive = true
}

provider "tfc" {
  address = var.address
  secrets = {
    database = { password = var.database_password }
  }
}

resource "tfc_workspace" "network" {
  organization = var.organization
  name         = "network"
  project      = { name = "platform" }

  terraform_variables = [
    { name = "region", value = var.region },
  ]
}

resource "tfc_workspace" "app" {
  organization = var.organization
  name         = "app"
  description  = "Runs after each apply of the network."
  apply_method = "auto"
  tags         = ["app", "production"]
  run_triggers = [{ id = tfc_workspace.network.id }]

  # This value stays out of the state.
  environment_variables = [
    {
      name       = "PGPASSWORD"
      sensitive  = true
      value_from = { secret_key_ref = { name = "database", key = "password" } }
    },
  ]

  team_access = [
    { team = { name = "developers" }, access = "write" },
    { team = { name = "auditors" }, access = "custom", custom = { state_versions = "read-outputs" } },
  ]

  notifications = [
    { name = "failures", type = "email", email_users = ["ada@example.com"], triggers = ["run:errored"] },
  ]
}

output "app_id" {
  value = tfc_workspace.app.id
}
