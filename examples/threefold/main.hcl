terraform {
  required_providers {
    threefold = { source = "threefoldtech/threefold" }
  }
}

# The three defaults are the simulator.
variable "substrate_url" {
  type    = string
  default = "ws://127.0.0.1:5250/ws"
}

variable "relay_url" {
  type    = string
  default = "ws://127.0.0.1:5251"
}

variable "proxy_url" {
  type    = string
  default = "http://127.0.0.1:5252"
}

variable "ssh_key" {
  description = "Changing it replaces the deployment, as a node cannot change a VM."
  type        = string
  default     = "ssh-ed25519 AAAA you@example.com"
}

variable "spare_disks" {
  description = "Changing it is an update in place."
  type        = number
  default     = 0
}

# The secret comes from MNEMONIC.
provider "threefold" {
  substrate_url = [var.substrate_url]
  relay_url     = [var.relay_url]
  proxy_url     = [var.proxy_url]
}

resource "threefold_scheduler" "pick" {
  mru    = 2
  sru    = 20
  domain = true
}

locals {
  node = threefold_scheduler.pick.nodes[0]
}

resource "threefold_network" "net" {
  name          = "example"
  description   = "The example's network"
  ip_range      = "10.20.0.0/16"
  nodes         = [local.node]
  add_wg_access = true
  mycelium      = true
}

resource "threefold_deployment" "web" {
  name         = "web"
  node_id      = local.node
  network_name = threefold_network.net.name

  disks = concat(
    [{ name = "data", size = 10 }],
    [for number in range(var.spare_disks) : { name = "spare${number}", size = 1 }],
  )

  vms = [{
    name         = "web"
    node_id      = local.node
    network_name = threefold_network.net.name
    flist        = "https://hub.grid.tf/tf-official-apps/base:latest.flist"
    entrypoint   = "/sbin/zinit init"
    cpu          = 1
    memory       = 2048
    mycelium     = true
    mounts       = [{ name = "data", mount_point = "/data" }]
    env_vars     = { SSH_KEY = var.ssh_key }
  }]
}

resource "threefold_gateway_name" "site" {
  name         = "example"
  node_id      = local.node
  network_name = threefold_network.net.name
  backends     = ["http://${threefold_deployment.web.vms_computed[0].ip}:8080"]
}

output "url" {
  value = "https://${threefold_gateway_name.site.fqdn}"
}

output "mycelium_ip" {
  value = threefold_deployment.web.vms_computed[0].mycelium_ip
}

output "wireguard" {
  value     = threefold_network.net.access_wg_config
  sensitive = true
}
